/* The events opened on the target: one of each kind for every thread on every CPU. */
#pragma once

#include "record/perf/attributes.h"
#include "record/perf/cpus.h"

typedef VEC(int) fd_vec;

/* A zeroed set is empty. */
struct perf_counters {
    fd_vec samples, sideband;
    fd_vec quiet_samples; /* one for each of `samples`, or none: see wakeup_mode.h */
    /*
     * If the samples' events may miss time: one for each thread, which runs on any CPU and needs no
     * hardware. Their own time enabled is of no use, since it includes the time on other CPUs.
     */
    fd_vec stopwatches;
    bool may_overlap; /* a thread born while attaching may have inherited events as well */
};

/* Sideband events begin at once, or when a command runs. Samples begin then, or when enabled. */
MUST_CHECK struct error *perf_counters_open(struct perf_counters *counters,
                                            const struct perf_attributes *attributes,
                                            const struct target *target, const perf_cpu_vec *cpus);
void perf_counters_close(struct perf_counters *counters);

void perf_counters_enable(const fd_vec *fds, bool enabled);

/* Starts the prompt set, or stops both sets. */
void perf_counters_set_paused(const struct perf_counters *counters, bool paused);

/* The two sets must match. */
void perf_counters_swap(const fd_vec *stopping, const fd_vec *starting);

struct counter_sums {
    uint64_t cpu_time;
    uint64_t lost; /* 0 where the kernel cannot say */
};

struct counter_sums perf_counters_read(const fd_vec *fds);
