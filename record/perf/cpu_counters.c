#include "record/perf/cpu_counters.h"

#include <fcntl.h>
#include <sched.h>

#include "format/base/file.h"

bool may_watch_cpus(const char *cgroup_folder)
{
    AUTO_CLOSE int cgroup_fd = cgroup_folder ? open(cgroup_folder, O_RDONLY | O_CLOEXEC) : -1;
    struct perf_event_attr attributes = perf_dummy_attributes();
    attributes.disabled = true;
    AUTO_CLOSE int fd = perf_open_on_cpu(&attributes, cgroup_fd, (unsigned)sched_getcpu());
    return fd >= 0 && (!cgroup_folder || cgroup_fd >= 0);
}

static int add_sampling(struct perf_counters *counters, struct trigger_set *triggers,
                        const struct counter_place *place)
{
    int code = 0;
    VEC_FOR (trigger, &triggers->general)
        code = code ? code : perf_counters_add_trigger(counters, triggers, *trigger, place);
    if (!code && triggers->may_be_quiet)
        code = perf_counters_add_quiet(counters, triggers, place);
    return !code && triggers->may_miss_time ? perf_counters_add_stopwatch(counters, triggers, place)
                                            : code;
}

int cpu_counters_open(struct perf_counters *counters, struct trigger_set *triggers,
                      const struct perf_cpu *cpu, int cgroup_fd)
{
    const struct counter_place place = {.cgroup_fd = cgroup_fd, .cpu = cpu};
    int code = counter_add(&counters->pulse, perf_stopwatch_attributes(),
                           &(struct counter_place){.cgroup_fd = -1, .cpu = cpu}, NULL);
    if (!code)
        code = counter_add(&counters->sideband, triggers->sideband, &place, &cpu->sideband);
    if (!code && cpu->is_sampled)
        code = add_sampling(counters, triggers, &place);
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

void announce_nameless_thread(struct feed *feed)
{
    struct event event = {.kind = EVENT_THREAD, .pid = NAMELESS_ID, .tid = NAMELESS_ID};
    feed_add(feed, &event);
    event.kind = EVENT_NAME;
    event.text = "[no pid]";
    feed_add(feed, &event);
}

bool cpu_sample_adapt(struct event *event, bool keeps_idle)
{
    struct sample_event *sample = &event->sample;
    /* The kernel's threads have no registers, and those that it starts for a process have no pc. */
    const bool has_user_space = sample->registers[arch_native()->pc] != 0;
    if (!event->tid && !has_user_space && !keeps_idle)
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
