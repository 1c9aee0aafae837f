/*
 * Whether each sample wakes its reader at once. That takes a second interrupt, even if the reader
 * is not waiting for it, and cannot be changed on an open event. So the target has two sets of
 * events, alike but for that, and one of them runs at a time.
 */
#pragma once

#include <pthread.h>

#include "record/perf/counters.h"

/* Any thread may use it. */
struct alerts {
    pthread_mutex_t lock;
    const struct perf_counters *counters; /* NULL until they are open */
    bool is_quiet, is_paused;
    uint64_t changed_at, earliest_quiet;
};

void alerts_init(struct alerts *alerts);
void alerts_deinit(struct alerts *alerts);

/* The counters must outlive the last use. Unless paused, their alerting set runs or is about to. */
void alerts_begin(struct alerts *alerts, const struct perf_counters *counters, bool paused);

void alerts_set_paused(struct alerts *alerts, bool paused);

/* Alerts come on at once if they are wanted until after `now`, and go off a while after that. */
void alerts_want(struct alerts *alerts, uint64_t now, uint64_t until);

/* A thread that was being born during a change may have missed it. */
void alerts_note_births(struct alerts *alerts, uint64_t first_birth);
