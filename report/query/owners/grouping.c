#include "report/query/owners/grouping.h"

#include "format/event/event.h"
#include "report/query/waits/tasks.h"

static char *title_with_id(const char *name, bool by_name, const char *noun, const char *id_name,
                           uint32_t id)
{
    return by_name ? xasprintf("%s (%s)", name, noun) : xasprintf("%s (%s %u)", name, id_name, id);
}

static const char *text_or(const struct profile *profile, uint32_t string, const char *otherwise)
{
    return string ? profile_text(profile, string) : otherwise;
}

char *group_title(const struct profile *profile, size_t sample, enum grouping grouping,
                  bool by_name)
{
    const struct profile_thread *thread =
        &profile->threads.items[profile->samples.items[sample].thread];
    const struct profile_process *process = &profile->processes.items[thread->process];
    const char *program = text_or(profile, process->name, UNKNOWN_FRAME);
    const uint32_t on_cpu = profile_cpu_of(profile, sample);
    switch (grouping) {
    case GROUP_BY_PROCESS:
        return title_with_id(program, by_name, "process", "pid", process->pid);
    case GROUP_BY_THREAD:
        return title_with_id(text_or(profile, thread->name, UNKNOWN_FRAME), by_name, "thread",
                             "tid", thread->tid);
    case GROUP_BY_CGROUP:
        return xstrdup(text_or(profile, process->cgroup, "[no cgroup]"));
    case GROUP_BY_CPU:
        return on_cpu ? xasprintf("CPU %u", on_cpu - 1) : xstrdup("[no CPU]");
    case GROUP_BY_TASK:
        return task_title(profile, sample);
    default:
        return xstrdup(program);
    }
}

static bool has_cgroups(const struct profile *profile)
{
    VEC_FOR (process, &profile->processes)
        if (process->cgroup)
            return true;
    return false;
}

const char *grouping_caveat(const struct profile *profile, enum grouping grouping)
{
    if (!profile->samples.count)
        return NULL;
    if (grouping == GROUP_BY_CPU && !profile->sample_cpus.count)
        return "no sample says which CPU it ran on; that takes sprof's perf sampler after release "
               "0.1.0, or 'perf record --sample-cpu'";
    if (grouping == GROUP_BY_TASK && !(profile->origin.flags & RECORDED_TASKS))
        return "only running goroutines and greenlets are told apart; for other tasks, record with "
               "--wall --tasks";
    if (grouping == GROUP_BY_CGROUP && !has_cgroups(profile))
        return "the profile has no cgroups; only sprof records them, after release 0.1.0";
    return NULL;
}
