/*
 * A thread that empties one CPU's sample ring. It is pinned to that CPU, so that waking it on a
 * sample displaces the sampled thread, whose stack then stands still and can be read in full.
 * That costs two context switches, so while stacks fit the kernel's copy it reads in batches.
 */
#pragma once

#include "record/capture/sampler.h"
#include "record/perf/late_reads.h"
#include "record/perf/ring.h"
#include "record/perf/wakeup_mode.h"

/* What the readers of one set of counters share. */
struct reader_commons {
    struct feed *feed;
    const struct sampler *sampler;
    struct trigger_set *triggers;
    const struct trigger *base;
    size_t window;        /* the size of the kernel's copy */
    size_t mirror_budget; /* for each */
    bool completes_stacks;
    bool is_cpu_wide; /* so its ring has no switch records */
    uint64_t batch_interval;
    struct wakeup_mode wakeup_mode;
    /* Atomic. */
    uint64_t hold_until;
    uint64_t lost, throttles;
    bool ring_was_full;
};

struct cpu_reader;

/* Returns 0 or an errno value. The ring and the commons must outlive the reader. */
int cpu_reader_start(struct reader_commons *commons, struct ring *ring, unsigned cpu,
                     struct cpu_reader **reader);

/* The time up to which all of this CPU's samples are queued. Appends the switches seen so far. */
uint64_t cpu_reader_progress(struct cpu_reader *reader, uint64_t now, switch_in_vec *switches);

/* For the poller: appends the switch records since its last call, whether drained or not. */
void cpu_reader_peek(struct cpu_reader *reader, switch_record_vec *records);

/* Has threads held until then, from their next sample on. */
void cpu_reader_hold(struct cpu_reader *reader, uint64_t until);

/* Returns once the ring has been emptied for the last time. */
void cpu_reader_stop(struct cpu_reader *reader);
void cpu_reader_destroy(struct cpu_reader *reader);
