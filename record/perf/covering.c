/* Keeps the target covered with counters, as processes and CPUs come and go. */
#include <errno.h>
#include <fcntl.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/perf/cpu_counters.h"
#include "record/perf/perf_state.h"
#include "record/perf/thread_counters.h"
#include "record/proc/procfs.h"
#include "record/target/cgroup.h"

#define CPU_UPKEEP_INTERVAL (90 * MILLISECOND)
#define THREAD_UPKEEP_INTERVAL SECOND
#define UPKEEP_COST_FACTOR 1000

/* Whether counters are opened as it goes on, and so must be closed again. */
static bool needs_upkeep(const struct perf_sampler *sampler)
{
    return target_grows(sampler->context.target) || sampler->calls.sampler;
}

static struct attachment attachment_for(struct perf_sampler *sampler, const u32_vec *newcomers)
{
    return (struct attachment){.counters = &sampler->groups->counters,
                               .triggers = &sampler->triggers,
                               .closes_ended = needs_upkeep(sampler),
                               .target = sampler->context.target,
                               .cpus = &sampler->cpus,
                               .newcomers = newcomers,
                               .known = &sampler->known};
}

static void note_refusal(struct perf_sampler *sampler, const struct error *refusal)
{
    if (!refusal || sampler->refusal_noted)
        return;
    sampler->refusal_noted = true;
    feed_note(sampler->context.feed, 0, "some processes are left out; for one, %s",
              refusal->message);
}

static struct error *begin_by_thread(struct perf_sampler *sampler, uint64_t before)
{
    const struct target *target = sampler->context.target;
    CLEANUP(attachment_deinit) struct attachment attachment = attachment_for(sampler, NULL);
    TRY(attachment_run(&attachment));
    if (!attachment.pids.count && attachment.refusal)
        return TAKE(attachment.refusal);
    if (!sampler->groups->counters.samples.count && !target_grows(target))
        return error_new("the target ended while sprof was attaching");
    note_refusal(sampler, attachment.refusal);
    if (!target_is_launched(target))
        sideband_catch_up(sampler, &attachment.pids, before);
    return NULL;
}

static void catch_up_with_all(struct perf_sampler *sampler, uint64_t time)
{
    const char *cgroup = sampler->context.target->roster.cgroup_folder;
    AUTO_VEC u32_vec pids = {0};
    if (cgroup)
        cgroup_list_processes(cgroup, &pids);
    else
        procfs_processes(&pids);
    sideband_catch_up(sampler, &pids, time);
}

static int open_on_cpu(struct perf_sampler *sampler, size_t index)
{
    return cpu_counters_open(&sampler->groups[index].counters, &sampler->triggers,
                             &sampler->cpus.items[index], sampler->cgroup_fd);
}

static struct error *begin_by_cpu(struct perf_sampler *sampler, uint64_t before)
{
    const char *cgroup = sampler->context.target->roster.cgroup_folder;
    if (cgroup && (sampler->cgroup_fd = open(cgroup, O_RDONLY | O_CLOEXEC)) < 0)
        return error_os(errno, "cannot open %s", cgroup);
    bool samples_any = false;
    for (size_t i = 0; i < sampler->cpus.count; i++) {
        const int code = open_on_cpu(sampler, i);
        if (code && code != ENODEV)
            return error_os(code, "cannot sample CPU %u", sampler->cpus.items[i].number);
        samples_any |= sampler->groups[i].counters.samples.count > 0;
    }
    if (!samples_any)
        return error_new("every CPU that was asked for is offline");
    announce_nameless_thread(sampler->context.feed);
    catch_up_with_all(sampler, before);
    return NULL;
}

static void start_group(const struct perf_sampler *sampler, struct hold_group *group)
{
    if (!target_is_launched(sampler->context.target) && !sampler->is_paused)
        perf_counters_set_paused(&group->counters, false);
    wakeup_mode_begin(&group->commons.wakeup_mode, &group->counters, sampler->is_paused);
}

/* What was there is read last but dated first, so that the records since then correct it. */
struct error *covering_begin(struct perf_sampler *sampler)
{
    const uint64_t before = clock_now();
    TRY(sampler->context.target->is_cpu_wide ? begin_by_cpu(sampler, before)
                                             : begin_by_thread(sampler, before));
    __atomic_store_n(&sampler->base.start_time, clock_now(),
                     __ATOMIC_RELAXED); /* the readers are running */
    GROUPS_FOR (group, sampler)
        start_group(sampler, group);
    sampler->has_begun = true;
    sampler->triggers.begins_on_exec = false;
    return NULL;
}

void covering_adopt(struct perf_sampler *sampler, const u32_vec *pids, uint64_t time)
{
    sideband_drain(sampler);
    AUTO_VEC u32_vec unknown = {0};
    VEC_FOR (pid, pids)
        if (!idmap_get(&sampler->known, *pid))
            VEC_PUSH(&unknown, *pid);
    if (sampler->context.target->is_cpu_wide || !unknown.count) {
        sideband_catch_up(sampler, &unknown, time);
        return;
    }
    CLEANUP(attachment_deinit) struct attachment attachment = attachment_for(sampler, &unknown);
    struct error *error = attachment_run(&attachment);
    note_refusal(sampler, error ? error : attachment.refusal);
    error_destroy(error);
    sideband_catch_up(sampler, &attachment.pids, time);
    if (attachment.pids.count && !sampler->is_paused)
        perf_counters_set_paused(&sampler->groups->counters, false);
}

static struct error *add_to_threads(struct perf_sampler *sampler, const struct trigger *trigger,
                                    uint32_t pid)
{
    AUTO_VEC u32_vec pids = {0};
    if (pid)
        VEC_PUSH(&pids, pid);
    else
        IDMAP_FOR (entry, &sampler->known)
            VEC_PUSH(&pids, (uint32_t)entry->key);
    CLEANUP(attachment_deinit) struct attachment attachment = attachment_for(sampler, &pids);
    attachment.late = trigger;
    /* A child that is born meanwhile may inherit it, and be given it too. */
    attachment.counters->may_overlap |= pids.count > 1;
    return attachment_run(&attachment);
}

static struct error *add_to_cpu(struct perf_sampler *sampler, const struct trigger *trigger,
                                size_t index)
{
    struct perf_counters *counters = &sampler->groups[index].counters;
    const struct counter_place place = {.cgroup_fd = sampler->cgroup_fd,
                                        .cpu = &sampler->cpus.items[index]};
    const int code = counters->samples.count
                         ? perf_counters_add_trigger(counters, &sampler->triggers, trigger, &place)
                         : 0;
    return code ? error_os(code, "cannot sample CPU %u", place.cpu->number) : NULL;
}

struct error *covering_add_trigger(struct perf_sampler *sampler, const struct trigger *trigger,
                                   uint32_t pid)
{
    struct error *error = NULL;
    if (!pid)
        VEC_PUSH(&sampler->triggers.general, trigger);
    GROUPS_FOR (group, sampler) {
        const size_t first = group->counters.samples.count;
        error =
            error_first(error, sampler->context.target->is_cpu_wide
                                   ? add_to_cpu(sampler, trigger, (size_t)(group - sampler->groups))
                                   : add_to_threads(sampler, trigger, pid));
        if (sampler->has_begun && !sampler->is_paused)
            perf_counters_enable(&group->counters.samples, first, true);
    }
    return error;
}

/* A service that restarts gets a new cgroup under the old name. */
static bool follow_new_cgroup(struct perf_sampler *sampler)
{
    const char *folder = sampler->context.target->roster.cgroup_folder;
    struct stat old, new;
    if (!folder || stat(folder, &new) ||
        (!fstat(sampler->cgroup_fd, &old) && old.st_ino == new.st_ino))
        return false;
    const int fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    fd_close(&sampler->cgroup_fd);
    sampler->cgroup_fd = fd;
    return true;
}

static void reopen_ended_cpus(struct perf_sampler *sampler, uint64_t now)
{
    const bool has_new_cgroup = follow_new_cgroup(sampler);
    bool has_missed_records = false;
    for (size_t i = 0; i < sampler->group_count; i++) {
        struct hold_group *group = &sampler->groups[i];
        const bool lives = cpu_counters_live(&group->counters);
        if (lives && !has_new_cgroup)
            continue;
        if (!lives && group->counters.samples.count)
            feed_note(sampler->context.feed, now, "CPU %u went offline during the recording",
                      sampler->cpus.items[i].number);
        wakeup_mode_begin(&group->commons.wakeup_mode, NULL, true);
        perf_counters_close(&group->counters);
        has_missed_records |= open_on_cpu(sampler, i) == 0;
        start_group(sampler, group);
    }
    if (has_missed_records)
        catch_up_with_all(sampler, now);
}

void covering_keep_up(struct perf_sampler *sampler)
{
    const struct target *target = sampler->context.target;
    const uint64_t now = clock_now();
    if (!needs_upkeep(sampler) || sampler->has_stopped || now < sampler->next_upkeep)
        return;
    const uint64_t cpu_before = clock_cpu();
    if (target->is_cpu_wide)
        reopen_ended_cpus(sampler, now);
    else
        perf_counters_close_ended(&sampler->groups->counters);
    const uint64_t affordable = UPKEEP_COST_FACTOR * (clock_cpu() - cpu_before);
    sampler->next_upkeep =
        now + (target->is_cpu_wide ? CLAMP(affordable, CPU_UPKEEP_INTERVAL, SECOND / 4)
                                   : MAX(affordable, THREAD_UPKEEP_INTERVAL));
}
