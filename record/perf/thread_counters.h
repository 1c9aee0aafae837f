/* The events of a target that is sampled by its threads: one of each kind for each, on each CPU. */
#pragma once

#include "format/base/idmap.h"
#include "record/perf/counters.h"

struct attachment {
    struct perf_counters *counters;
    struct trigger_set *triggers;
    const struct trigger *late; /* the only one to open, on processes that have the rest; or NULL */
    const struct target *target;
    const perf_cpu_vec *cpus;
    const u32_vec *newcomers;  /* NULL for the processes that the target began with */
    const struct idmap *known; /* by pid: those that have their events already */

    bool closes_ended; /* perf_counters_close_ended will be called */

    /* What came of it. */
    u32_vec pids;
    size_t refused_count;  /* of processes that were not named, and could not be attached to */
    struct error *refusal; /* the first of theirs */
};

/* Sideband events begin at once, or when a command runs. Samples begin as their attributes say. */
MUST_CHECK struct error *attachment_run(struct attachment *attachment);
void attachment_deinit(struct attachment *attachment);
