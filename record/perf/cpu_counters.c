#include "record/perf/cpu_counters.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "format/base/file.h"

bool may_watch_cpus(const char *cgroup_folder)
{
    AUTO_CLOSE int cgroup_fd = cgroup_folder ? open(cgroup_folder, O_RDONLY | O_CLOEXEC) : -1;
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.disabled = true;
    AUTO_CLOSE int fd = perf_open_on_cpu(&attributes, cgroup_fd, (unsigned)sched_getcpu());
    return fd >= 0 && (!cgroup_folder || cgroup_fd >= 0);
}

/* `ring` may be NULL. */
static int add(const struct perf_event_attr *attributes, int cgroup_fd, unsigned cpu,
               const struct ring *ring, fd_vec *fds)
{
    const int fd = perf_open_on_cpu(attributes, cgroup_fd, cpu);
    if (fd < 0)
        return errno;
    VEC_PUSH(fds, fd);
    return ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? errno : 0;
}

static int add_sampling(struct perf_counters *counters, const struct perf_attributes *attributes,
                        const struct perf_cpu *cpu, int cgroup_fd)
{
    struct perf_event_attr samples = attributes->samples, stopwatch = perf_stopwatch_attributes();
    /* Hardware counts little in an idle CPU, and may refuse to leave it out. */
    samples.exclude_idle = samples.type == PERF_TYPE_SOFTWARE;
    stopwatch.disabled = true;
    int code = add(&samples, cgroup_fd, cpu->number, &cpu->samples, &counters->samples);
    samples.wakeup_events = 0;
    if (!code && attributes->may_be_quiet)
        code = add(&samples, cgroup_fd, cpu->number, &cpu->samples, &counters->quiet_samples);
    if (!code && attributes->may_miss_time)
        code = add(&stopwatch, cgroup_fd, cpu->number, NULL, &counters->stopwatches);
    return code;
}

int cpu_counters_open(struct perf_counters *counters, const struct perf_attributes *attributes,
                      const struct perf_cpu *cpu, int cgroup_fd)
{
    const struct perf_event_attr pulse = perf_stopwatch_attributes();
    int code = add(&pulse, -1, cpu->number, NULL, &counters->pulse);
    if (!code)
        code =
            add(&attributes->sideband, cgroup_fd, cpu->number, &cpu->sideband, &counters->sideband);
    if (!code && cpu->is_sampled)
        code = add_sampling(counters, attributes, cpu, cgroup_fd);
    if (code)
        perf_counters_close(counters);
    return code;
}

bool cpu_counters_live(struct perf_counters *counters)
{
    const uint64_t before = counters->last_pulse;
    counters->last_pulse = perf_counters_read(&counters->pulse).cpu_time;
    return counters->pulse.count && counters->last_pulse != before;
}

bool cpu_sample_adapt(struct event *event)
{
    struct sample_event *sample = &event->sample;
    /* The kernel's threads have no registers, and those that it starts for a process have no pc. */
    const bool has_user_space = sample->registers[arch_native()->pc] != 0;
    if (!event->tid && !has_user_space) /* the idle thread */
        return false;
    /* ID 0 is a thread outside our PID namespace, and -1 one that has been reaped. */
    const bool has_ended = event->tid == UINT32_MAX || event->pid == UINT32_MAX;
    const bool is_nameless = !event->tid || has_ended;
    if (is_nameless)
        event->pid = event->tid = NAMELESS_ID;
    if (is_nameless || !has_user_space) {
        sample->flags = has_user_space && !has_ended ? 0 : SAMPLE_KERNEL_ONLY;
        sample->region_count = sample->user_chain.count = 0;
    }
    return true;
}
