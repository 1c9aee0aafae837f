/* A set of open events, which are switched on and off together. */
#pragma once

#include "record/perf/attributes.h"
#include "record/perf/cpus.h"

typedef VEC(int) fd_vec;

struct counter_sums {
    uint64_t cpu_time;
    uint64_t lost; /* 0 where the kernel cannot say */
};

struct counter_totals {
    struct counter_sums samples; /* of both sets */
    struct counter_sums sideband, stopwatches;
};

/* A zeroed set is empty. */
struct perf_counters {
    fd_vec samples, sideband;
    fd_vec quiet_samples; /* one for each of `samples`, or none: see wakeup_mode.h */
    /*
     * If the samples' events may miss time: one for each thread or CPU, which needs no hardware. A
     * thread's own time enabled is of no use, since it includes the time on other CPUs.
     */
    fd_vec stopwatches;
    fd_vec pulse; /* of a CPU's set: it runs for as long as that stays online */
    uint64_t last_pulse;
    struct counter_totals of_closed;
    bool may_overlap; /* a thread born while attaching may have inherited events as well */
};

/* What they have counted stays in the totals. */
void perf_counters_close(struct perf_counters *counters);
void perf_counters_close_quiet(struct perf_counters *counters);

/* Closes those whose thread has ended, with all that inherited them. There must be no quiet set. */
void perf_counters_close_ended(struct perf_counters *counters);

void perf_counters_enable(const fd_vec *fds, bool enabled);

/* Starts the prompt set, or stops both sets. */
void perf_counters_set_paused(const struct perf_counters *counters, bool paused);

/* The two sets must match. */
void perf_counters_swap(const fd_vec *stopping, const fd_vec *starting);

struct counter_sums perf_counters_read(const fd_vec *fds);

/* Adds all that the set has counted. */
void perf_counters_add_totals(const struct perf_counters *counters, struct counter_totals *totals);
