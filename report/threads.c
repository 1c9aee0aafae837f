#include "report/threads.h"

static void destroy(struct live_thread *thread)
{
    if (thread)
        VEC_FREE(&thread->path);
    free(thread);
}

void live_threads_deinit(struct live_threads *threads)
{
    IDMAP_FOR (entry, &threads->by_tid)
        destroy(entry->pointer);
    idmap_deinit(&threads->by_tid);
    idmap_deinit(&threads->processes);
}

static struct live_thread *add(struct live_threads *threads, struct profile *profile,
                               const struct event *event, uint32_t name, bool new_program)
{
    uint32_t process = new_program ? 0 : (uint32_t)idmap_get(&threads->processes, event->pid);
    if (!process) {
        process = profile_add_process(profile, event->pid, name);
        idmap_put(&threads->processes, event->pid, process);
    }
    destroy(idmap_get_pointer(&threads->by_tid, event->tid));
    struct live_thread *thread = NEW(struct live_thread);
    thread->id = profile_add_thread(profile, process, event->tid, name);
    idmap_put_pointer(&threads->by_tid, event->tid, thread);
    return thread;
}

struct live_thread *live_thread_of(struct live_threads *threads, struct profile *profile,
                                   const struct event *event)
{
    struct live_thread *thread = idmap_get_pointer(&threads->by_tid, event->tid);
    return thread ? thread : add(threads, profile, event, 0, false);
}

static void begin(struct live_threads *threads, struct profile *profile, const struct event *event)
{
    /* A thread born during an attach may be announced twice. */
    const struct live_thread *known = idmap_get_pointer(&threads->by_tid, event->tid);
    if (known && !known->has_exited)
        return;
    const struct live_thread *parent = idmap_get_pointer(&threads->by_tid, event->parent.tid);
    add(threads, profile, event, parent ? profile->threads.items[parent->id].name : 0,
        event->parent.pid && event->parent.pid != event->pid);
}

/* The rest of its last wait may be told after its exit, so its last stacks are kept. */
static void end(struct live_thread *thread)
{
    if (thread) {
        thread->has_exited = true;
        VEC_FREE(&thread->path);
    }
}

static void rename_thread(struct live_threads *threads, struct profile *profile,
                          const struct event *event)
{
    const uint32_t id = live_thread_of(threads, profile, event)->id;
    struct profile_thread *thread = &profile->threads.items[id];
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
        add(threads, profile, event, profile_string(profile, event->text), true)->in_exec = true;
    else if (event->kind == EVENT_EXIT)
        end(idmap_get_pointer(&threads->by_tid, event->tid));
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
        thread->last = thread->last_wait = (struct resolved_stack){0};
    }
}
