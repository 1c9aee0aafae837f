/* For each source, its samples against what the kernel has counted. Nothing here reads a counter.
 */
#pragma once

#include "record/perf/counters.h"
#include "record/perf/coverage.h"

struct source_tally {
    struct coverage coverage;
    uint64_t sample_count;
    uint64_t sampled;   /* the weight that has been passed on */
    uint64_t duplicate; /* and that which was dropped, as another's or as counted twice */
};

/* Zero it to begin. */
struct tallies {
    struct source_tally by_source[MAX_SOURCES];
    struct coverage of_base;
    struct counter_totals counted; /* at the last reading */
};

void tallies_take_reading(struct tallies *tallies, const struct trigger_set *triggers,
                          const struct counter_totals *counted);

/* Scales the sample's weight for time that its source has missed, and counts it. */
void tallies_add_sample(struct tallies *tallies, const struct trigger_set *triggers,
                        struct sample_event *sample);

uint64_t tallies_cpu_time(const struct tallies *tallies, const struct trigger_set *triggers);

/* `told` is what the rings have said. They tell of a loss only with their next record. */
uint64_t tallies_lost(const struct tallies *tallies, const struct trigger_set *triggers,
                      uint64_t told, bool ring_was_full);

/* How much of a counter's count no sample stands for; 0 if that is little, or cannot be known. */
uint64_t tallies_unsampled(const struct tallies *tallies, const struct trigger_set *triggers,
                           uint32_t source);

/*
 * How much more than the kernel counted the samples of a tracepoint or probe stand for. Before
 * Linux 6.13 and its backports, one with a period gives two samples at each thread's first event.
 */
uint64_t tallies_oversampled(const struct tallies *tallies, const struct trigger_set *triggers,
                             uint32_t source);
