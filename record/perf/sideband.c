/* The records of mappings and threads, and which processes they give a whole picture of. */
#include <signal.h>

#include "record/capture/snapshot.h"
#include "record/perf/cpu_counters.h"
#include "record/perf/perf_state.h"
#include "record/perf/triggers/calls.h"

#define MAX_GENERATIONS 4

static bool is_wanted(const struct perf_sampler *sampler, const struct ring_record *record)
{
    return record->kind == PERF_EVENT && record->event.pid != NAMELESS_ID &&
           is_followed(sampler, record->event.pid);
}

/* A process that is moved into a cgroup may fork before sprof has read its mappings. */
static void learn(struct perf_sampler *sampler, const struct event *event)
{
    const struct target *target = sampler->context.target;
    const bool is_fork = event->kind == EVENT_THREAD && event->parent.pid != event->pid;
    const bool may_be_unread = target->is_cpu_wide && target->roster.cgroup_folder;
    if (is_fork && (!may_be_unread || idmap_get(&sampler->known, event->parent.pid)))
        idmap_put(&sampler->known, event->pid, event->parent.pid ? event->parent.pid : NO_PARENT);
    else if (event->kind == EVENT_EXEC && !idmap_get(&sampler->known, event->pid))
        idmap_put(&sampler->known, event->pid, NO_PARENT);
}

/* The files of a container's process that has ended can be reached through its elders. */
static uint32_t living_elder(const struct perf_sampler *sampler, uint32_t pid)
{
    for (int i = 0; i < MAX_GENERATIONS; i++) {
        pid = (uint32_t)idmap_get(&sampler->known, pid);
        if (!pid || pid == NO_PARENT)
            break;
        if (kill((pid_t)pid, 0) == 0)
            return pid;
    }
    return 0;
}

/* On a whole machine threads begin all the time, and each CPU learns from its own samples. */
static void hold_for_birth(struct perf_sampler *sampler, const struct event *event)
{
    sampler->born_threads += (event->kind == EVENT_THREAD) - (event->kind == EVENT_EXIT);
    const int64_t threads =
        sampler->born_threads +
        (int64_t)(sampler->groups->counters.samples.count / sampler->cpus.count);
    const bool is_sibling = event->kind == EVENT_THREAD && event->parent.pid == event->pid;
    if (!sampler->context.target->is_cpu_wide && sampler->groups->commons.completes_stacks &&
        (is_sibling ? sibling_is_worth_a_hold(threads)
                    : event->kind == EVENT_THREAD || event->kind == EVENT_EXEC))
        VEC_FOR (cpu, &sampler->cpus)
            cpu_reader_hold(cpu->reader, hold_after_birth(event->time));
}

static void drain_ring(struct perf_sampler *sampler, const struct perf_layout *layout,
                       struct ring *ring, uint64_t head)
{
    uint64_t first_birth = UINT64_MAX;
    for (uint64_t position = ring_tail(ring); position < head; ring_release(ring, position)) {
        struct ring_record record;
        if (!ring_read(ring, layout, &position, &record))
            continue;
        sampler->lost_records += record.lost;
        if (!is_wanted(sampler, &record))
            continue;
        hold_for_birth(sampler, &record.event);
        if (record.event.kind == EVENT_THREAD)
            first_birth = MIN(first_birth, record.event.time);
        if (record.event.kind == EVENT_MAP) {
            record.event.map.relative = living_elder(sampler, record.event.pid);
            binaries_identify(sampler->context.feed->binaries, &record.event);
        }
        error_destroy(event_send(&sampler->calls.sink, &record.event));
        feed_add(sampler->context.feed, &record.event);
    }
    if (first_birth != UINT64_MAX && !sampler->context.target->is_cpu_wide)
        wakeup_mode_note_births(&sampler->groups->commons.wakeup_mode, first_birth);
}

/* A birth and the mappings that follow it may be in different rings, so births are read first. */
void sideband_drain(struct perf_sampler *sampler)
{
    const struct perf_layout layout = perf_layout_of(&sampler->triggers.sideband, arch_native());
    VEC_FOR (cpu, &sampler->cpus) {
        cpu->sideband_head = ring_head(&cpu->sideband);
        struct ring_record record;
        for (uint64_t position = ring_tail(&cpu->sideband); position < cpu->sideband_head;)
            if (ring_read(&cpu->sideband, &layout, &position, &record) &&
                is_wanted(sampler, &record))
                learn(sampler, &record.event);
    }
    VEC_FOR (cpu, &sampler->cpus)
        drain_ring(sampler, &layout, &cpu->sideband, cpu->sideband_head);
}

void sideband_catch_up(struct perf_sampler *sampler, const u32_vec *pids, uint64_t time)
{
    VEC_FOR (pid, pids) {
        if (snapshot_process(sampler->context.feed, *pid, time) &&
            !idmap_get(&sampler->known, *pid))
            idmap_put(&sampler->known, *pid, NO_PARENT);
        sideband_drain(sampler); /* with thousands of processes, the rings would overflow */
    }
    /* By now all are known, and so get the uprobes that any one of them calls for. */
    VEC_FOR (pid, pids)
        call_watch_catch_up(&sampler->calls, *pid, time);
}
