#include "report/resolve/threads.h"

#include "format/base/text.h"

#define LONGEST_KERNEL_NAME 15
#define SPARE_SUMS 65536

static void destroy(struct live_thread *thread)
{
    if (!thread)
        return;
    VEC_FREE(&thread->path);
    VEC_FREE(&thread->wait_parts);
    free(thread);
}

void live_threads_deinit(struct live_threads *threads)
{
    IDMAP_FOR (entry, &threads->by_tid)
        destroy(entry->pointer);
    idmap_deinit(&threads->by_tid);
    live_processes_deinit(&threads->processes);
}

static struct live_thread *add(struct live_threads *threads, struct profile *profile,
                               const struct event *event, uint32_t name, uint32_t process)
{
    destroy(idmap_get_pointer(&threads->by_tid, event->tid));
    struct live_thread *thread = NEW(struct live_thread);
    thread->id = profile_add_thread(profile, process, event->tid, name);
    idmap_put_pointer(&threads->by_tid, event->tid, thread);
    live_process_add_thread(&threads->processes, process);
    return thread;
}

static uint32_t process_now(const struct live_threads *threads, const struct profile *profile,
                            const struct live_thread *thread)
{
    return live_process_now(&threads->processes, profile,
                            profile->threads.items[thread->id].process);
}

static void follow_move(struct live_threads *threads, struct profile *profile,
                        struct live_thread *thread)
{
    const struct profile_thread listed = profile->threads.items[thread->id];
    const uint32_t process = process_now(threads, profile, thread);
    if (process != listed.process)
        thread->id = profile_add_thread(profile, process, listed.tid, listed.name);
}

struct live_thread *live_thread_of(struct live_threads *threads, struct profile *profile,
                                   const struct event *event)
{
    struct live_thread *thread = idmap_get_pointer(&threads->by_tid, event->tid);
    if (thread && threads->processes.has_moves)
        follow_move(threads, profile, thread);
    if (thread)
        return thread;
    /* No event will end one that none began, as when samples follow an exit. */
    thread =
        add(threads, profile, event, 0, live_process_of(&threads->processes, profile, event, 0));
    thread->is_unannounced = true;
    return thread;
}

static void begin(struct live_threads *threads, struct profile *profile, const struct event *event)
{
    /* A thread born during an attach may be announced twice. */
    const struct live_thread *known = idmap_get_pointer(&threads->by_tid, event->tid);
    if (known && !known->has_exited)
        return;
    const struct live_thread *parent =
        event->parent.tid ? idmap_get_pointer(&threads->by_tid, event->parent.tid) : NULL;
    const uint32_t name = parent ? profile->threads.items[parent->id].name : 0;
    const bool is_fork = event->parent.pid && event->parent.pid != event->pid;
    add(threads, profile, event, name,
        (is_fork ? live_process_fork : live_process_of)(&threads->processes, profile, event, name));
}

static void begin_program(struct live_threads *threads, struct profile *profile,
                          const struct event *event)
{
    const uint32_t name = profile_string(profile, event->text);
    add(threads, profile, event, name, live_process_exec(&threads->processes, profile, event, name))
        ->in_exec = true;
}

/* A long build has millions of sums that nothing will add to. */
static void sweep_sums(struct live_threads *threads, struct profile *profile)
{
    if (profile->sample_ids.count <= 2 * threads->kept_sums + threads->by_tid.count + SPARE_SUMS)
        return;
    CLEANUP(idmap_deinit) struct idmap live = {0};
    IDMAP_FOR (entry, &threads->by_tid) {
        const struct live_thread *thread = entry->pointer;
        if (!thread->has_exited)
            idmap_put(&live, thread->id, true);
    }
    profile_drop_sums_of_ended(profile, &live);
    threads->kept_sums = profile->sample_ids.count;
}

/* The rest of its last wait may be told after its exit, so its last stacks are kept. */
static void end(struct live_threads *threads, struct profile *profile, const struct event *event)
{
    struct live_thread *thread = idmap_get_pointer(&threads->by_tid, event->tid);
    if (!thread || thread->has_exited)
        return;
    sweep_sums(threads, profile);
    thread->has_exited = true;
    VEC_FREE(&thread->path);
    VEC_FREE(&thread->wait_parts);
    live_process_end_thread(&threads->processes, profile, process_now(threads, profile, thread),
                            event->time);
}

static void rename_thread(struct live_threads *threads, struct profile *profile,
                          const struct event *event)
{
    const uint32_t id = live_thread_of(threads, profile, event)->id;
    struct profile_thread *thread = &profile->threads.items[id];
    /* The kernel's cut copy of a script's name for the thread may come after the whole one. */
    if (strlen(event->text) == LONGEST_KERNEL_NAME &&
        text_starts_with(profile_text(profile, thread->name), event->text))
        return;
    thread->name = profile_string(profile, event->text);
    /* A main thread that names itself later does not rename the program. */
    struct profile_process *process = &profile->processes.items[thread->process];
    if (event->tid == event->pid && !process->name)
        process->name = thread->name;
}

void live_threads_apply(struct live_threads *threads, struct profile *profile,
                        const struct event *event)
{
    if (event->kind == EVENT_THREAD)
        begin(threads, profile, event);
    else if (event->kind == EVENT_NAME)
        rename_thread(threads, profile, event);
    else if (event->kind == EVENT_EXEC)
        begin_program(threads, profile, event);
    else if (event->kind == EVENT_EXIT)
        end(threads, profile, event);
    else if (event->kind == EVENT_PROCESS)
        live_process_describe(&threads->processes, profile, event);
}

uint32_t live_thread_stack(struct live_thread *thread, struct profile *profile,
                           const u32_vec *locations)
{
    u32_vec *path = &thread->path;
    size_t shared = 0;
    while (shared < MIN(path->count, locations->count) &&
           profile->stacks.items[path->items[shared]].location == locations->items[shared])
        shared++;
    path->count = shared;
    uint32_t stack = shared ? VEC_LAST(path) : 0;
    for (size_t i = shared; i < locations->count; i++) {
        stack = profile_stack(profile, stack, locations->items[i]);
        VEC_PUSH(path, stack);
    }
    return stack;
}

void live_threads_forget_stacks(struct live_threads *threads)
{
    IDMAP_FOR (entry, &threads->by_tid) {
        struct live_thread *thread = entry->pointer;
        thread->last_run = thread->last_wait = (struct resolved_stack){0};
    }
}

static void renumber_stack(struct resolved_stack *stack, const uint32_t *new_numbers)
{
    stack->stack = new_numbers[stack->stack];
    stack->user_stack = new_numbers[stack->user_stack];
}

void live_threads_renumber_stacks(struct live_threads *threads, const uint32_t *new_numbers)
{
    IDMAP_FOR (entry, &threads->by_tid) {
        struct live_thread *thread = entry->pointer;
        thread->path.count = 0;
        renumber_stack(&thread->last_run, new_numbers);
        renumber_stack(&thread->last_wait, new_numbers);
    }
}

static void move_stack(struct resolved_stack *stack, struct stack_copier *copier)
{
    stack->stack = copy_stack(copier, 0, stack->stack);
    stack->user_stack = copy_stack(copier, 0, stack->user_stack);
    stack->troubled_module = copy_module(copier, stack->troubled_module);
    stack->ends_in_name |= stack->leaf != NULL;
    stack->leaf = NULL;
}

void live_threads_move(struct live_threads *threads, struct stack_copier *copier)
{
    const struct profile *from = copier->from;
    struct live_threads old = *threads;
    AUTO_FREE uint32_t *processes = NEW_ARRAY(uint32_t, from->processes.count);
    *threads = (struct live_threads){.processes.clock_offset = old.processes.clock_offset};
    IDMAP_FOR (entry, &old.by_tid) {
        struct live_thread *thread = entry->pointer;
        const struct profile_thread *listed = &from->threads.items[thread->id];
        const uint32_t process = process_now(&old, from, thread);
        if (thread->exited_before_move) {
            destroy(thread);
            continue;
        }
        uint32_t *copy = &processes[process];
        *copy = *copy ? *copy
                      : live_process_carry(&threads->processes, &old.processes, copier, process);
        thread->id =
            profile_add_thread(copier->to, *copy, listed->tid, copy_string(copier, listed->name));
        thread->exited_before_move =
            thread->has_exited || (thread->is_unannounced && !listed->name);
        thread->path.count = thread->wait_parts.count = 0;
        move_stack(&thread->last_run, copier);
        move_stack(&thread->last_wait, copier);
        idmap_put_pointer(&threads->by_tid, entry->key, thread);
    }
    idmap_deinit(&old.by_tid);
    live_processes_deinit(&old.processes);
}
