#include "record/ptrace/followed_tasks.h"

#include <sys/prctl.h>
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

void followed_deinit(struct followed_tasks *followed)
{
    IDMAP_FOR (entry, &followed->processes)
        destroy_process(entry->pointer);
    idmap_deinit(&followed->processes);
    discovery_deinit(&followed->discovery);
    VEC_FREE(&followed->newcomers);
    pthread_mutex_destroy(&followed->lock);
}

static void push(struct followed_tasks *followed, const struct event *event)
{
    feed_add(followed->context.feed, event);
}

void followed_check_name(struct followed_tasks *followed, struct watched_thread *thread,
                         uint64_t time)
{
    char name[THREAD_NAME_SIZE];
    if (!procfs_name(thread->tid, name) || hash_text(name) == followed_thread_of(thread)->name_hash)
        return;
    followed_thread_of(thread)->name_hash = hash_text(name);
    push(followed, &(struct event){.kind = EVENT_NAME,
                                   .pid = thread->pid,
                                   .tid = thread->tid,
                                   .time = time,
                                   .text = name});
}

/* `birth` is 0 for a thread that was there from the start. `parent_pid` is for a new process. */
static void add(struct followed_tasks *followed, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                uint64_t birth, bool is_whole)
{
    struct watched_thread *thread = poller_watch(followed->poller, pid, tid, birth);
    if (!thread)
        return;
    struct followed_process *process = idmap_get_pointer(&followed->processes, pid);
    if (!process) {
        const struct followed_process *parent = idmap_get_pointer(&followed->processes, parent_pid);
        process = NEW(struct followed_process);
        process->is_whole = is_whole;
        followed->has_whole_processes |= process->is_whole;
        map_watch_init(&process->maps, pid, parent ? &parent->maps : NULL);
        if (clock_getcpuclockid((pid_t)pid, &process->clock))
            process->clock = NO_CLOCK;
        process->cpu_time = birth ? 0 : clock_read(process->clock);
        idmap_put_pointer(&followed->processes, pid, process);
    }
    process->thread_count++;
    const uint64_t now = clock_now();
    push(followed, &(struct event){.kind = EVENT_THREAD,
                                   .pid = pid,
                                   .tid = tid,
                                   .time = now,
                                   .parent = {parent_pid, parent_pid}});
    followed_check_name(followed, thread, now);
}

void followed_remove(struct followed_tasks *followed, const struct watched_thread *thread)
{
    push(followed,
         &(struct event){
             .kind = EVENT_EXIT, .pid = thread->pid, .tid = thread->tid, .time = clock_now()});
    struct followed_process *process = idmap_get_pointer(&followed->processes, thread->pid);
    if (--process->thread_count == 0) {
        idmap_remove(&followed->processes, thread->pid);
        destroy_process(process);
    }
}

static bool knows(struct discovery *discovery, uint32_t tid)
{
    return idmap_get(&CONTAINER_OF(discovery, struct followed_tasks, discovery)->poller->by_tid,
                     tid);
}

static bool follows_whole(const struct followed_tasks *followed, uint32_t pid)
{
    const struct followed_process *process = idmap_get_pointer(&followed->processes, pid);
    return process && process->is_whole;
}

static void offer(struct discovery *discovery, const struct candidate *candidate)
{
    struct followed_tasks *followed = CONTAINER_OF(discovery, struct followed_tasks, discovery);
    const struct thread_status *status = &candidate->status;
    if (status->pid == (uint32_t)getpid()) /* the target may be the shell that ran sprof */
        return;
    if (follows_whole(followed, status->pid))
        add(followed, status->pid, candidate->tid, 0, candidate->birth, true);
    else if (target_inherits(followed->context.target) && candidate->tid == status->pid &&
             (follows_whole(followed, status->parent_pid) ||
              (followed->adopts_orphans && status->parent_pid == (uint32_t)getpid())))
        add(followed, status->pid, candidate->tid, status->parent_pid, candidate->birth, true);
}

void followed_init(struct followed_tasks *followed, const struct sampler_context *context,
                   struct poller *poller)
{
    *followed = (struct followed_tasks){.discovery = {.knows = knows, .offer = offer},
                                        .context = *context,
                                        .poller = poller,
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
    /* A child whose parent exits at once would otherwise leave no trace of whose it was. */
    followed->adopts_orphans = target_is_launched(context->target) &&
                               target_inherits(context->target) &&
                               prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    /* Until the command is released, they are only sprof's own helpers. */
    if (followed->adopts_orphans)
        discovery_leave_children_of(&followed->discovery, (uint32_t)getpid());
}

/* An orphan whose parent ended before any scan saw it is known to no other list. */
void followed_find_orphans(struct followed_tasks *followed)
{
    if (!followed->adopts_orphans)
        return;
    AUTO_VEC u32_vec children = {0};
    procfs_children((uint32_t)getpid(), &children);
    VEC_FOR (child, &children)
        discovery_take_child(&followed->discovery, *child);
}

static void add_threads(struct followed_tasks *followed, const target_thread_vec *threads)
{
    VEC_FOR (thread, threads)
        if (thread->is_sampled)
            add(followed, thread->pid, thread->tid, 0, 0, thread->in_whole_process);
}

static void add_target(struct followed_tasks *followed)
{
    discovery_begin(&followed->discovery);
    AUTO_VEC target_thread_vec threads = {0};
    target_list_threads(followed->context.target, &threads);
    add_threads(followed, &threads);
}

void followed_adopt(struct followed_tasks *followed, const u32_vec *pids)
{
    pthread_mutex_lock(&followed->lock);
    VEC_FOR (pid, pids)
        VEC_PUSH(&followed->newcomers, *pid);
    pthread_mutex_unlock(&followed->lock);
}

static void add_newcomers(struct followed_tasks *followed)
{
    pthread_mutex_lock(&followed->lock);
    AUTO_VEC u32_vec pids = followed->newcomers;
    followed->newcomers = (u32_vec){0};
    pthread_mutex_unlock(&followed->lock);
    AUTO_VEC target_thread_vec threads = {0};
    if (pids.count)
        target_list_threads_of(followed->context.target, &pids, &threads);
    add_threads(followed, &threads);
}

void followed_read_clocks(struct followed_tasks *followed)
{
    uint64_t used = 0;
    IDMAP_FOR (entry, &followed->processes) {
        struct followed_process *process = entry->pointer;
        const uint64_t cpu_time = process->is_whole ? clock_read(process->clock) : 0;
        used += excess(cpu_time, process->cpu_time);
        process->cpu_time = MAX(cpu_time, process->cpu_time);
    }
    if (!followed->was_paused)
        __atomic_add_fetch(&followed->cpu_time, used, __ATOMIC_RELAXED);
    followed->was_paused = followed->poller->is_paused;
}

void followed_update(struct followed_tasks *followed, uint64_t now)
{
    if (!followed->next_reading)
        add_target(followed);
    add_newcomers(followed);
    if (now >= followed->next_reading || followed->was_paused != followed->poller->is_paused) {
        followed->next_reading = now + CLOCK_READING_INTERVAL;
        followed_read_clocks(followed);
        followed_find_orphans(followed);
    }
    if (!followed->has_whole_processes || !discovery_poll(&followed->discovery, now))
        return;
    AUTO_VEC u32_vec pids = {0};
    IDMAP_FOR (entry, &followed->processes)
        if (follows_whole(followed, (uint32_t)entry->key))
            VEC_PUSH(&pids, (uint32_t)entry->key);
    discovery_scan(&followed->discovery, &pids);
}

struct map_watch *followed_maps(struct followed_tasks *followed,
                                const struct watched_thread *thread)
{
    struct followed_process *process = idmap_get_pointer(&followed->processes, thread->pid);
    return &process->maps;
}
