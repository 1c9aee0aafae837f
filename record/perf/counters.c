#include "record/perf/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/idmap.h"
#include "record/target/denial.h"

/* A program may start threads without pause, but after so many scans they inherit their events. */
#define MAX_SCANS 16

/* Quiet events only save time, which is not worth running out of descriptors for. */
#define MAX_QUIET_EVENTS 512
#define DESCRIPTORS_PER_QUIET_EVENT 16

struct attach {
    struct perf_counters *counters;
    const struct perf_attributes *attributes;
    const struct target *target;
    const perf_cpu_vec *cpus;
    struct idmap covered;
};

static int open_into(const struct perf_event_attr *attributes, uint32_t tid, unsigned cpu,
                     const struct ring *ring, fd_vec *fds)
{
    const int fd = perf_open(attributes, tid, (int)cpu);
    if (fd < 0)
        return errno;
    VEC_PUSH(fds, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? errno : 0;
}

static void close_all(fd_vec *fds)
{
    VEC_FOR (fd, fds)
        fd_close(fd);
    VEC_FREE(fds);
}

static void add_quiet_event(struct attach *attach, struct perf_event_attr quiet, uint32_t tid,
                            const struct perf_cpu *cpu)
{
    struct perf_counters *counters = attach->counters;
    quiet.wakeup_events = quiet.enable_on_exec = 0;
    const size_t affordable = (size_t)getdtablesize() / DESCRIPTORS_PER_QUIET_EVENT;
    if (!attach->attributes->may_be_quiet ||
        counters->quiet_samples.count + 1 != counters->samples.count ||
        counters->samples.count > MIN(affordable, (size_t)MAX_QUIET_EVENTS) ||
        open_into(&quiet, tid, cpu->number, &cpu->samples, &counters->quiet_samples))
        close_all(&counters->quiet_samples);
}

static int add_stopwatch(struct attach *attach, const struct perf_event_attr *samples, uint32_t tid)
{
    struct perf_event_attr stopwatch = perf_dummy_attributes();
    stopwatch.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    stopwatch.disabled = samples->disabled;
    stopwatch.enable_on_exec = samples->enable_on_exec;
    stopwatch.inherit = samples->inherit;
    stopwatch.inherit_thread = samples->inherit_thread;
    const int fd = perf_open(&stopwatch, tid, -1);
    if (fd < 0)
        return errno;
    VEC_PUSH(&attach->counters->stopwatches, fd);
    return 0;
}

static struct perf_event_attr with_inheritance(const struct attach *attach,
                                               struct perf_event_attr attributes,
                                               const struct target_thread *thread)
{
    const bool follows_children = target_inherits(attach->target);
    attributes.inherit = follows_children || thread->in_whole_process;
    attributes.inherit_thread =
        attributes.inherit && !follows_children && attach->attributes->can_inherit_threads_alone;
    return attributes;
}

/* Any thread may map code, so those that are not sampled get sideband events too. */
static struct error *cover_thread(struct attach *attach, const struct target_thread *thread)
{
    const struct perf_event_attr sideband =
                                     with_inheritance(attach, attach->attributes->sideband, thread),
                                 samples =
                                     with_inheritance(attach, attach->attributes->samples, thread);
    const uint32_t tid = thread->tid;
    int code = 0;
    VEC_FOR (cpu, attach->cpus) {
        if (!code)
            code =
                open_into(&sideband, tid, cpu->number, &cpu->sideband, &attach->counters->sideband);
        if (thread->is_sampled && !code)
            code = open_into(&samples, tid, cpu->number, &cpu->samples, &attach->counters->samples);
        if (thread->is_sampled && !code)
            add_quiet_event(attach, samples, tid, cpu);
    }
    if (thread->is_sampled && !code && attach->attributes->may_miss_time)
        code = add_stopwatch(attach, &samples, tid);
    if (!code || code == ESRCH) /* it has just exited, or is a leader that exited first */
        return NULL;
    if (code == EACCES || code == EPERM)
        return explain_target_denial(tid, code);
    if (code == EMFILE || code == ENFILE)
        return error_coded(EMFILE,
                           "perf_event needs two for each thread on each of %zu CPUs, and -t "
                           "chooses fewer threads",
                           attach->cpus->count);
    return error_os(code, "cannot attach to thread %u", tid);
}

static struct error *cover_new_threads(struct attach *attach)
{
    AUTO_VEC target_thread_vec threads = {0};
    if (target_list_threads(attach->target, &threads))
        return error_os(EMFILE, "cannot list the target's threads");
    VEC_FOR (thread, &threads) {
        if (idmap_get(&attach->covered, thread->tid))
            continue;
        idmap_put(&attach->covered, thread->tid, true);
        TRY(cover_thread(attach, thread));
    }
    return NULL;
}

struct error *perf_counters_open(struct perf_counters *counters,
                                 const struct perf_attributes *attributes,
                                 const struct target *target, const perf_cpu_vec *cpus)
{
    struct attach attach = {counters, attributes, target, cpus, {0}};
    struct error *error = cover_new_threads(&attach);
    /* One scan misses the threads born during it, so scan until there is nothing new. */
    for (size_t scans = 1, known = 0; !error && attach.covered.count > known && scans < MAX_SCANS;
         scans++) {
        known = attach.covered.count;
        error = cover_new_threads(&attach);
        counters->may_overlap |= attach.covered.count > known;
    }
    idmap_deinit(&attach.covered);
    /* Duplicate samples are told by their event, of which each thread must then keep to one. */
    if (counters->may_overlap || counters->quiet_samples.count != counters->samples.count)
        close_all(&counters->quiet_samples);
    if (!error && !counters->samples.count)
        return error_new("the target ended while sprof was attaching");
    return error;
}

void perf_counters_close(struct perf_counters *counters)
{
    close_all(&counters->quiet_samples);
    close_all(&counters->samples);
    close_all(&counters->sideband);
    close_all(&counters->stopwatches);
}

void perf_counters_enable(const fd_vec *fds, bool enabled)
{
    /* A thread being born copies its parent's state before it can be told, so all hear twice. */
    for (int round = 0; round < 2; round++)
        VEC_FOR (fd, fds)
            ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The stopwatches start last and stop first, or the difference would seem to have been missed. */
void perf_counters_set_paused(const struct perf_counters *counters, bool paused)
{
    if (paused)
        perf_counters_enable(&counters->stopwatches, false);
    perf_counters_enable(&counters->quiet_samples, false);
    perf_counters_enable(&counters->samples, !paused);
    if (!paused)
        perf_counters_enable(&counters->stopwatches, true);
}

void perf_counters_swap(const fd_vec *stopping, const fd_vec *starting)
{
    for (size_t i = 0; i < stopping->count; i++) {
        ioctl(stopping->items[i], PERF_EVENT_IOC_DISABLE, 0);
        ioctl(starting->items[i], PERF_EVENT_IOC_ENABLE, 0);
    }
}

struct counter_sums perf_counters_read(const fd_vec *fds)
{
    struct counter_sums sums = {0};
    VEC_FOR (fd, fds) {
        struct {
            uint64_t value, time_running, lost;
        } counts = {0};
        if (read(*fd, &counts, sizeof counts) > 0) {
            sums.cpu_time += counts.time_running;
            sums.lost += counts.lost;
        }
    }
    return sums;
}
