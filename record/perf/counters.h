/* A set of open events, which are switched on and off together. */
#pragma once

#include "record/perf/cpus.h"
#include "record/perf/triggers/triggers.h"

struct counter {
    int fd;
    const struct trigger *trigger; /* NULL if it takes no samples */
};
typedef VEC(struct counter) counter_vec;

/* As the kernel writes them. */
struct counter_sums {
    uint64_t count;
    uint64_t cpu_time;
    uint64_t lost; /* 0 where the kernel cannot say */
};

struct counter_totals {
    struct counter_sums by_source[MAX_SOURCES + 1]; /* the last is the dummy's */
    struct counter_sums sideband, stopwatches;
};

/* Where an event counts. */
struct counter_place {
    uint32_t tid;  /* 0 for all that runs on the CPU */
    int cgroup_fd; /* with that: only this cgroup, unless it is -1 */
    bool inherits, only_into_threads;
    const struct perf_cpu *cpu; /* NULL for any */
};

/* A zeroed set is empty. */
struct perf_counters {
    counter_vec samples, sideband;
    counter_vec quiet_samples; /* one for each of `samples`, or none: see wakeup_mode.h */
    /*
     * If the samples' events may miss time: one for each thread or CPU, which needs no hardware. A
     * thread's own time enabled is of no use, since it includes the time on other CPUs.
     */
    counter_vec stopwatches;
    counter_vec pulse; /* of a CPU's set: it runs for as long as that stays online */
    uint64_t last_pulse;
    struct counter_totals of_closed;
    bool may_overlap; /* a thread born while attaching may have inherited events as well */
};

/* These return 0 or an errno value. `ring` may be NULL. */
int counter_add(counter_vec *counters, struct perf_event_attr attributes,
                const struct counter_place *place, const struct ring *ring);
int perf_counters_add_trigger(struct perf_counters *counters, struct trigger_set *triggers,
                              const struct trigger *trigger, const struct counter_place *place);
int perf_counters_add_quiet(struct perf_counters *counters, const struct trigger_set *triggers,
                            const struct counter_place *place);
int perf_counters_add_stopwatch(struct perf_counters *counters, const struct trigger_set *triggers,
                                const struct counter_place *place);

/* What they have counted stays in the totals. */
void perf_counters_close(struct perf_counters *counters);
void perf_counters_close_quiet(struct perf_counters *counters);

void perf_counters_close_trigger(struct perf_counters *counters, const struct trigger *trigger);

/* Closes those whose thread has ended, with all that inherited them. There must be no quiet set. */
void perf_counters_close_ended(struct perf_counters *counters);

/* Those from `first` on. */
void perf_counters_enable(const counter_vec *counters, size_t first, bool enabled);

/* Starts the prompt set, or stops both sets. */
void perf_counters_set_paused(const struct perf_counters *counters, bool paused);

/* The two sets must match. */
void perf_counters_swap(const counter_vec *stopping, const counter_vec *starting);

struct counter_sums perf_counters_read(const counter_vec *counters);

/* Adds all that the set has counted. */
void perf_counters_add_totals(const struct perf_counters *counters, struct counter_totals *totals);
