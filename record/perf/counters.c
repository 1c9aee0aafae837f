#include "record/perf/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/idmap.h"
#include "record/proc/procfs.h"
#include "record/target/denial.h"

/* A program may start threads without pause. By then their parents are covered, and
 * they inherit. */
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

static void add_quiet_event(struct attach *attach, uint32_t tid, const struct perf_cpu *cpu)
{
    struct perf_counters *counters = attach->counters;
    struct perf_event_attr quiet = attach->attributes->samples;
    quiet.wakeup_events = quiet.enable_on_exec = 0;
    const size_t affordable = (size_t)getdtablesize() / DESCRIPTORS_PER_QUIET_EVENT;
    if (!attach->attributes->may_be_quiet ||
        counters->quiet_samples.count + 1 != counters->samples.count ||
        counters->samples.count > MIN(affordable, (size_t)MAX_QUIET_EVENTS) ||
        open_into(&quiet, tid, cpu->number, &cpu->samples, &counters->quiet_samples))
        close_all(&counters->quiet_samples);
}

/* Any thread may map code, so those that are not sampled get sideband events too. */
static struct error *cover_thread(struct attach *attach, uint32_t pid, uint32_t tid)
{
    const bool sampled = target_has_thread(attach->target, pid, tid);
    int code = 0;
    VEC_FOR (cpu, attach->cpus) {
        code = code ? code
                    : open_into(&attach->attributes->sideband, tid, cpu->number, &cpu->sideband,
                                &attach->counters->sideband);
        if (sampled && !code)
            code = open_into(&attach->attributes->samples, tid, cpu->number, &cpu->samples,
                             &attach->counters->samples);
        if (sampled && !code)
            add_quiet_event(attach, tid, cpu);
    }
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
    VEC_FOR (task, &attach->target->tasks) {
        AUTO_VEC u32_vec tids = {0};
        if (target_task_is_first(attach->target, task) &&
            procfs_threads(task->pid, &tids) == EMFILE)
            return error_os(EMFILE, "cannot list the target's threads");
        VEC_FOR (tid, &tids) {
            if (idmap_get(&attach->covered, *tid))
                continue;
            idmap_put(&attach->covered, *tid, true);
            TRY(cover_thread(attach, task->pid, *tid));
        }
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
}

void perf_counters_enable(const fd_vec *fds, bool enabled)
{
    /* A thread being born copies its parent's state before it can be told, so tell
     * everyone twice. */
    for (int round = 0; round < 2; round++)
        VEC_FOR (fd, fds)
            ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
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
