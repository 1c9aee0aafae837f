#include "record/perf/thread_counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "record/target/denial.h"

/* A program may start threads without pause, but after so many scans they inherit their events. */
#define MAX_SCANS 16

/* Quiet events only save time, which is not worth running out of descriptors for. */
#define MAX_QUIET_EVENTS 512
#define DESCRIPTORS_PER_QUIET_EVENT 16

/* `ring` may be NULL. */
static int add(const struct perf_event_attr *attributes, uint32_t tid, int cpu,
               const struct ring *ring, fd_vec *fds)
{
    const int fd = perf_open(attributes, tid, cpu);
    if (fd < 0)
        return errno;
    VEC_PUSH(fds, fd);
    return ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? errno : 0;
}

static void add_quiet_event(const struct attachment *attachment, struct perf_event_attr quiet,
                            uint32_t tid, const struct perf_cpu *cpu)
{
    struct perf_counters *counters = attachment->counters;
    quiet.wakeup_events = quiet.enable_on_exec = 0;
    const size_t affordable = (size_t)getdtablesize() / DESCRIPTORS_PER_QUIET_EVENT;
    if (counters->quiet_samples.count + 1 != counters->samples.count ||
        counters->samples.count > MIN(affordable, (size_t)MAX_QUIET_EVENTS) ||
        add(&quiet, tid, (int)cpu->number, &cpu->samples, &counters->quiet_samples))
        perf_counters_close_quiet(counters);
}

static int add_stopwatch(const struct attachment *attachment, const struct perf_event_attr *samples,
                         uint32_t tid, int cpu, const struct ring *ring)
{
    struct perf_event_attr stopwatch = perf_stopwatch_attributes();
    stopwatch.disabled = samples->disabled;
    stopwatch.enable_on_exec = samples->enable_on_exec;
    stopwatch.inherit = samples->inherit;
    stopwatch.inherit_thread = samples->inherit_thread;
    return add(&stopwatch, tid, cpu, ring, &attachment->counters->stopwatches);
}

static struct perf_event_attr with_inheritance(const struct attachment *attachment,
                                               struct perf_event_attr attributes,
                                               const struct target_thread *thread)
{
    const bool follows_children = target_inherits(attachment->target);
    attributes.inherit = follows_children || thread->in_whole_process;
    attributes.inherit_thread = attributes.inherit && !follows_children &&
                                attachment->attributes->can_inherit_threads_alone;
    return attributes;
}

/* Any thread may map code, so those that are not sampled get sideband events too. */
static int cover_thread(const struct attachment *attachment, const struct target_thread *thread)
{
    const struct perf_attributes *attributes = attachment->attributes;
    const struct perf_event_attr sideband =
                                     with_inheritance(attachment, attributes->sideband, thread),
                                 samples =
                                     with_inheritance(attachment, attributes->samples, thread);
    struct perf_counters *counters = attachment->counters;
    /* One on any CPU can have no ring, and without a ring it does not tell when it has ended. */
    const bool watches_each_cpu =
        attachment->target->scope->cpus.count || target_grows(attachment->target);
    int code = 0;
    VEC_FOR (cpu, attachment->cpus) {
        const int number = (int)cpu->number;
        code =
            code ? code : add(&sideband, thread->tid, number, &cpu->sideband, &counters->sideband);
        if (code || !thread->is_sampled || !cpu->is_sampled)
            continue;
        code = add(&samples, thread->tid, number, &cpu->samples, &counters->samples);
        if (!code && attributes->may_be_quiet)
            add_quiet_event(attachment, samples, thread->tid, cpu);
        if (!code && attributes->may_miss_time && watches_each_cpu)
            code = add_stopwatch(attachment, &samples, thread->tid, number, &cpu->samples);
    }
    return !code && thread->is_sampled && attributes->may_miss_time && !watches_each_cpu
               ? add_stopwatch(attachment, &samples, thread->tid, -1, NULL)
               : code;
}

static struct error *explain(const struct attachment *attachment, uint32_t tid, int code)
{
    if (code == EACCES || code == EPERM)
        return explain_target_denial(tid, code);
    if (code == EMFILE || code == ENFILE)
        return error_coded(EMFILE,
                           "perf_event needs two for each thread on each of %zu CPUs, and -t or "
                           "--no-inherit chooses fewer threads",
                           attachment->cpus->count);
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
    if (attachment->newcomers
            ? target_list_threads_of(attachment->target, attachment->newcomers, &threads)
            : target_list_threads(attachment->target, &threads))
        return error_os(EMFILE, "cannot list the target's threads");
    VEC_FOR (thread, &threads) {
        if (idmap_get(&progress->threads, thread->tid) || idmap_get(attachment->known, thread->pid))
            continue;
        idmap_put(&progress->threads, thread->tid, true);
        TRY(try_thread(attachment, progress, thread));
    }
    return NULL;
}

struct error *attachment_run(struct attachment *attachment)
{
    struct perf_counters *counters = attachment->counters;
    struct progress progress = {0};
    struct error *error = cover_new_threads(attachment, &progress);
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
    counters->may_overlap |= attachment->newcomers && attachment->pids.count;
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
