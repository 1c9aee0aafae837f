#include "record/perf/thread_counters.h"

#include <errno.h>
#include <unistd.h>

#include "record/proc/forks.h"
#include "record/target/denial.h"

/* A program may start threads without pause, but after so many scans they inherit their events. */
#define MAX_SCANS 16

/* Quiet events only save time, which is not worth running out of descriptors for. */
#define MAX_QUIET_EVENTS 512
#define DESCRIPTORS_PER_QUIET_EVENT 16

static void add_quiet_event(const struct attachment *attachment, const struct counter_place *place)
{
    struct perf_counters *counters = attachment->counters;
    const size_t affordable = (size_t)getdtablesize() / DESCRIPTORS_PER_QUIET_EVENT;
    if (counters->quiet_samples.count + 1 != counters->samples.count ||
        counters->samples.count > MIN(affordable, (size_t)MAX_QUIET_EVENTS) ||
        perf_counters_add_quiet(counters, attachment->triggers, place))
        perf_counters_close_quiet(counters);
}

/* A stopwatch on any CPU is cheaper, but counts them all and cannot tell when it has ended. */
static bool times_each_cpu(const struct attachment *attachment)
{
    return attachment->target->scope->cpus.count || attachment->closes_ended;
}

/* Any thread may map code, so those that are not sampled get sideband events too. */
static int cover_on_cpu(const struct attachment *attachment, const struct counter_place *place,
                        bool is_sampled)
{
    struct perf_counters *counters = attachment->counters;
    struct trigger_set *triggers = attachment->triggers;
    if (attachment->late)
        return is_sampled ? perf_counters_add_trigger(counters, triggers, attachment->late, place)
                          : 0;
    int code = counter_add(&counters->sideband, triggers->sideband, place, &place->cpu->sideband);
    if (!is_sampled)
        return code;
    VEC_FOR (trigger, &triggers->general)
        code = code ? code : perf_counters_add_trigger(counters, triggers, *trigger, place);
    if (!code && triggers->may_be_quiet)
        add_quiet_event(attachment, place);
    return !code && triggers->may_miss_time && times_each_cpu(attachment)
               ? perf_counters_add_stopwatch(counters, triggers, place)
               : code;
}

static int cover_thread(const struct attachment *attachment, const struct target_thread *thread)
{
    const bool follows_children = target_inherits(attachment->target);
    struct counter_place place = {
        .tid = thread->tid,
        .inherits = follows_children || thread->in_whole_process,
        .only_into_threads = !follows_children && attachment->triggers->can_inherit_threads_alone};
    int code = 0;
    VEC_FOR (cpu, attachment->cpus) {
        place.cpu = cpu;
        code =
            code ? code : cover_on_cpu(attachment, &place, thread->is_sampled && cpu->is_sampled);
    }
    place.cpu = NULL;
    return !code && thread->is_sampled && !attachment->late &&
                   attachment->triggers->may_miss_time && !times_each_cpu(attachment)
               ? perf_counters_add_stopwatch(attachment->counters, attachment->triggers, &place)
               : code;
}

static struct error *explain(const struct attachment *attachment, uint32_t tid, int code)
{
    if (code == EACCES || code == EPERM)
        return explain_target_denial(tid, code);
    if (code == EMFILE || code == ENFILE)
        return error_coded(EMFILE,
                           "perf_event needs %zu for each thread on each of %zu CPUs, and -t or "
                           "--no-inherit chooses fewer threads",
                           attachment->triggers->general.count + 1, attachment->cpus->count);
    if (code == ENOSPC && attachment->late)
        return error_new("the CPU's few breakpoints are all in use; as root, sprof uses uprobes");
    return error_os(code, "cannot attach to thread %u", tid);
}

enum outcome {
    ATTACHED = 1,
    REFUSED,
};

struct progress {
    struct idmap threads;  /* that have been tried */
    struct idmap outcomes; /* by pid */
};

static struct error *try_thread(struct attachment *attachment, struct progress *progress,
                                const struct target_thread *thread)
{
    const int code = cover_thread(attachment, thread);
    if (code == ESRCH) /* it has just exited, or is a leader that exited first */
        return NULL;
    const bool is_refused = (code == EACCES || code == EPERM) && !thread->is_named;
    if (code && !is_refused)
        return explain(attachment, thread->tid, code);
    if (idmap_get(&progress->outcomes, thread->pid))
        return NULL;
    idmap_put(&progress->outcomes, thread->pid, is_refused ? REFUSED : ATTACHED);
    if (!is_refused)
        VEC_PUSH(&attachment->pids, thread->pid);
    else if (!attachment->refused_count++)
        attachment->refusal = explain(attachment, thread->tid, code);
    return NULL;
}

static struct error *cover_new_threads(struct attachment *attachment, struct progress *progress)
{
    AUTO_VEC target_thread_vec threads = {0};
    if (attachment->late
            ? target_list_own_threads(attachment->target, attachment->newcomers, &threads)
        : attachment->newcomers
            ? target_list_threads_of(attachment->target, attachment->newcomers, &threads)
            : target_list_threads(attachment->target, &threads))
        return error_os(EMFILE, "cannot list the target's threads");
    VEC_FOR (thread, &threads) {
        if (idmap_get(&progress->threads, thread->tid) ||
            (!attachment->late && idmap_get(attachment->known, thread->pid)))
            continue;
        idmap_put(&progress->threads, thread->tid, true);
        TRY(try_thread(attachment, progress, thread));
    }
    return NULL;
}

/* The child of a fork that began before its parent had events gets none, and no scan shows it yet.
 */
static void await_forks(const struct progress *progress)
{
    AUTO_VEC u32_vec tids = {0};
    IDMAP_FOR (entry, &progress->threads)
        VEC_PUSH(&tids, (uint32_t)entry->key);
    forks_await(&tids);
}

struct error *attachment_run(struct attachment *attachment)
{
    struct perf_counters *counters = attachment->counters;
    struct progress progress = {0};
    struct error *error = cover_new_threads(attachment, &progress);
    /* Newcomers come while the recording runs, which must not wait. */
    if (!error && !attachment->newcomers && !target_is_launched(attachment->target))
        await_forks(&progress);
    /* One scan misses the threads born during it, so scan until there is nothing new. */
    for (size_t scans = 1, tried = 0; !error && progress.threads.count > tried && scans < MAX_SCANS;
         scans++) {
        tried = progress.threads.count;
        error = cover_new_threads(attachment, &progress);
        counters->may_overlap |= progress.threads.count > tried;
    }
    idmap_deinit(&progress.threads);
    idmap_deinit(&progress.outcomes);
    /* A newcomer may be a child that inherited events, and has yet to be announced. */
    counters->may_overlap |= attachment->newcomers && attachment->pids.count && !attachment->late;
    /* Duplicate samples are told by their event, of which each thread must then keep to one. */
    if (counters->may_overlap || counters->quiet_samples.count != counters->samples.count)
        perf_counters_close_quiet(counters);
    return error;
}

void attachment_deinit(struct attachment *attachment)
{
    VEC_FREE(&attachment->pids);
    error_destroy(attachment->refusal);
}
