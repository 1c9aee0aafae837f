#include "record/ptrace/family.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/strtab.h"

#define CLOCK_READING_INTERVAL (50 * MILLISECOND)

#define NO_CLOCK INT32_MAX

static void destroy_process(struct followed_process *process)
{
    map_watch_deinit(&process->maps);
    free(process);
}

void family_deinit(struct family *family)
{
    IDMAP_FOR (entry, &family->processes)
        destroy_process(entry->pointer);
    idmap_deinit(&family->processes);
    discovery_deinit(&family->discovery);
}

static void push(struct family *family, const struct event *event)
{
    event_queue_push(family->poller->source.queue, event, NULL);
}

void family_check_name(struct family *family, struct watched_thread *thread, uint64_t time)
{
    char name[THREAD_NAME_SIZE];
    if (!procfs_name(thread->tid, name) || hash_bytes(name, strlen(name)) == thread->name_hash)
        return;
    thread->name_hash = hash_bytes(name, strlen(name));
    push(family, &(struct event){.kind = EVENT_NAME,
                                 .pid = thread->pid,
                                 .tid = thread->tid,
                                 .time = time,
                                 .text = name});
}

/* `birth` is 0 for a thread that was there from the start. `parent_pid` is for a new process. */
static void add(struct family *family, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                uint64_t birth)
{
    struct watched_thread *thread = poller_watch(family->poller, pid, tid, birth);
    if (!thread)
        return;
    struct followed_process *process = idmap_get_pointer(&family->processes, pid);
    if (!process) {
        const struct followed_process *parent = idmap_get_pointer(&family->processes, parent_pid);
        process = NEW(struct followed_process);
        map_watch_init(&process->maps, pid, parent ? &parent->maps : NULL);
        if (clock_getcpuclockid((pid_t)pid, &process->clock))
            process->clock = NO_CLOCK;
        process->cpu_time = birth ? 0 : clock_read(process->clock);
        idmap_put_pointer(&family->processes, pid, process);
    }
    process->thread_count++;
    const uint64_t now = clock_now();
    push(family, &(struct event){.kind = EVENT_THREAD,
                                 .pid = pid,
                                 .tid = tid,
                                 .time = now,
                                 .parent = {parent_pid, parent_pid}});
    family_check_name(family, thread, now);
}

void family_remove(struct family *family, const struct watched_thread *thread)
{
    push(family,
         &(struct event){
             .kind = EVENT_EXIT, .pid = thread->pid, .tid = thread->tid, .time = clock_now()});
    struct followed_process *process = idmap_get_pointer(&family->processes, thread->pid);
    if (--process->thread_count == 0) {
        idmap_remove(&family->processes, thread->pid);
        destroy_process(process);
    }
}

static bool knows(struct discovery *discovery, uint32_t tid)
{
    return idmap_get(&CONTAINER_OF(discovery, struct family, discovery)->poller->by_tid, tid);
}

static void offer(struct discovery *discovery, const struct candidate *candidate)
{
    struct family *family = CONTAINER_OF(discovery, struct family, discovery);
    const struct thread_status *status = &candidate->status;
    if (idmap_get(&family->processes, status->pid))
        add(family, status->pid, candidate->tid, 0, candidate->birth);
    else if (family->context.options->inherit && candidate->tid == status->pid &&
             (idmap_get(&family->processes, status->parent_pid) ||
              (family->adopts_orphans && status->parent_pid == (uint32_t)getpid())))
        add(family, status->pid, candidate->tid, status->parent_pid, candidate->birth);
}

void family_init(struct family *family, const struct sampler_context *context,
                 struct poller *poller)
{
    *family = (struct family){.discovery = {.knows = knows, .offer = offer},
                              .context = *context,
                              .poller = poller,
                              .whole_processes = !context->target->tasks.items[0].tid};
    /* A child whose parent exits at once would otherwise leave no trace of whose it was. */
    family->adopts_orphans = context->target->launched && context->options->inherit &&
                             prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    /* Until the command is released, they are only sprof's own helpers. */
    if (family->adopts_orphans)
        discovery_leave_children_of(&family->discovery, (uint32_t)getpid());
}

/* One whose parent was never seen is found only here. */
static void tend_orphans(struct family *family)
{
    AUTO_VEC u32_vec children = {0};
    procfs_children((uint32_t)getpid(), &children);
    VEC_FOR (child, &children) {
        discovery_take_child(&family->discovery, *child);
        siginfo_t info = {0};
        if (!target_has_process(family->context.target, *child) &&
            waitid(P_PID, *child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid &&
            info.si_code != CLD_TRAPPED)
            waitpid((pid_t)*child, NULL, WNOHANG);
    }
}

static void add_target(struct family *family)
{
    const struct target *target = family->context.target;
    discovery_begin(&family->discovery);
    VEC_FOR (task, &target->tasks)
        if (!target->launched)
            discovery_leave_children_of(&family->discovery, task->pid);
    VEC_FOR (task, &target->tasks) {
        AUTO_VEC u32_vec tids = {0};
        procfs_threads(task->pid, &tids);
        VEC_FOR (tid, &tids)
            if (target_has_thread(target, task->pid, *tid))
                add(family, task->pid, *tid, 0, 0);
    }
}

void family_read_clocks(struct family *family)
{
    uint64_t used = 0;
    IDMAP_FOR (entry, &family->processes) {
        struct followed_process *process = entry->pointer;
        const uint64_t cpu_time = clock_read(process->clock);
        used += excess(cpu_time, process->cpu_time);
        process->cpu_time = MAX(cpu_time, process->cpu_time);
    }
    if (family->whole_processes && !family->was_paused)
        __atomic_add_fetch(&family->cpu_time, used, __ATOMIC_RELAXED);
    family->was_paused = family->poller->is_paused;
}

void family_update(struct family *family, uint64_t now)
{
    if (!family->next_reading)
        add_target(family);
    if (now >= family->next_reading || family->was_paused != family->poller->is_paused) {
        family->next_reading = now + CLOCK_READING_INTERVAL;
        family_read_clocks(family);
        if (family->adopts_orphans)
            tend_orphans(family);
    }
    if (!family->whole_processes || !discovery_poll(&family->discovery, now))
        return;
    AUTO_VEC u32_vec pids = {0};
    IDMAP_FOR (entry, &family->processes)
        VEC_PUSH(&pids, (uint32_t)entry->key);
    discovery_scan(&family->discovery, &pids);
}

struct map_watch *family_maps(struct family *family, const struct watched_thread *thread)
{
    struct followed_process *process = idmap_get_pointer(&family->processes, thread->pid);
    return &process->maps;
}
