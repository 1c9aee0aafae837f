/* What the parts of the perf sampler share. Private to this folder. */
#pragma once

#include "record/perf/cpu_reader.h"
#include "record/perf/newborns.h"
#include "record/perf/triggers/call_state.h"
#include "record/perf/triggers/tallies.h"

/* Counters whose threads are held together: all of the target's, or those of one CPU. */
struct hold_group {
    struct perf_counters counters;
    struct reader_commons commons;
};

struct perf_sampler {
    struct sampler base;
    struct sampler_context context;
    struct trigger_set triggers;
    struct call_watch calls;
    perf_cpu_vec cpus;
    struct hold_group *groups;
    size_t group_count;
    bool has_begun, is_paused, has_stopped, has_windows;
    struct idmap known;   /* by pid: the parent's, or NO_PARENT. Its mappings are in the stream */
    int64_t born_threads; /* less those that have ended */
    int cgroup_fd;
    uint64_t next_upkeep;
    bool refusal_noted;

    switch_in_vec switches;
    struct idmap counting_ids; /* by thread, then by trigger and stream: the counter that counts */
    struct newborns newborns;
    struct tallies tallies;
    uint64_t next_reading;
    uint64_t lost_records;
};

#define NO_PARENT UINT32_MAX

#define GROUPS_FOR(group, sampler)                                                                 \
    for (struct hold_group *group = (sampler)->groups;                                             \
         group < (sampler)->groups + (sampler)->group_count; group++)

/* Kernels before 5.13 cannot inherit into threads alone. */
static inline bool is_followed(const struct perf_sampler *sampler, uint32_t pid)
{
    return target_inherits(sampler->context.target) || idmap_get(&sampler->known, pid) ||
           target_has_process(sampler->context.target, pid);
}

/* Queues the records of mappings and threads that are waiting. */
void sideband_drain(struct perf_sampler *sampler);

/* Queues what these processes had before, as of that time. */
void sideband_catch_up(struct perf_sampler *sampler, const u32_vec *pids, uint64_t time);

/* Opens the counters, and enables them unless they wait for a command or a resumption. */
MUST_CHECK struct error *covering_begin(struct perf_sampler *sampler);

void covering_adopt(struct perf_sampler *sampler, const u32_vec *pids, uint64_t time);

/* Opens a trigger on one process and what it starts, or with `pid` 0 on all, now and later. */
MUST_CHECK struct error *covering_add_trigger(struct perf_sampler *sampler,
                                              const struct trigger *trigger, uint32_t pid);

/* Closes the counters of what has ended, and reopens those of what has come back. */
void covering_keep_up(struct perf_sampler *sampler);
