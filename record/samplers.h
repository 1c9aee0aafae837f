/* A session's samplers: chooses them, drives them together, and drains their feed in time order. */
#pragma once

#include "record/capture/process_watch.h"
#include "record/capture/sampler.h"
#include "record/gate.h"
#include "record/proc/cpu_times.h"
#include "record/proc/queue_watch.h"

enum sampler_choice {
    SAMPLER_AUTO,
    SAMPLER_PERF,
    SAMPLER_PTRACE,
};

#define MAX_SAMPLERS 4

/* It must not move. */
struct samplers {
    struct feed feed;
    struct source_list sources;
    const char *name; /* of the first, as recordings give it */
    uint32_t flags;   /* enum recording_flag */
    uint64_t start_time;
    struct gate gate;

    /* Private. */
    const struct sampler_options *options;
    struct sampler *all[MAX_SAMPLERS];
    size_t count; /* atomic, since the first one's threads run while the others are added */
    struct event_sink listener;
    struct process_watch processes;
    struct mirror_receiver mirror;
    struct attribute_list unlabelled;
    struct queue_watch queue_watch;
    struct cpu_times cpu_times;
    const struct target *target;
    uint32_t first_pid; /* stands for the target while no thread is sampled */
    uint64_t drained_until;
    bool stopped;
};

/* The sources that the options ask for. Their rates are settled only on opening. */
struct source_list sources_wanted(const struct sampler_options *options);

void samplers_init(struct samplers *samplers, const struct sampler_options *options,
                   struct binaries *binaries);
void samplers_deinit(struct samplers *samplers);

/* The target must outlive them. What the user should know of the choice goes in `notices`. */
MUST_CHECK struct error *samplers_open(struct samplers *samplers, enum sampler_choice choice,
                                       const struct target *target, struct strtab *notices);

/* These do for all what struct sampler_ops describes. */
void samplers_begin(struct samplers *samplers);
void samplers_set_paused(struct samplers *samplers, bool paused);
void samplers_set_mark(struct samplers *samplers, uint64_t time);
void samplers_adopt(struct samplers *samplers, const u32_vec *pids);
void samplers_attend(struct samplers *samplers);
void samplers_count(struct samplers *samplers, struct totals *totals);
void samplers_stop(struct samplers *samplers);
void samplers_conclude(struct samplers *samplers);

/*
 * Sends the events up to `*until` whose order is settled: after stopping, all. Lowers `*until` to
 * the time up to which all have been sent. Call it every 50 ms or so.
 */
MUST_CHECK struct error *samplers_drain(struct samplers *samplers, uint64_t *until,
                                        struct event_sink *sink);
