/*
 * Whether each sample wakes its reader at once. That takes a second interrupt, even if the reader
 * is not waiting for it, and cannot be changed on an open event. So the target has two sets of
 * events, alike but for that, and one of them runs at a time.
 */
#pragma once

#include <pthread.h>

#include "record/perf/counters.h"

/* Any thread may use it. */
struct wakeup_mode {
    pthread_mutex_t lock;
    const struct perf_counters *counters; /* NULL until they are open */
    bool is_quiet, is_paused;
    uint64_t changed_at, earliest_quiet;
};

void wakeup_mode_init(struct wakeup_mode *wakeup_mode);
void wakeup_mode_deinit(struct wakeup_mode *wakeup_mode);

/* The counters must outlive the last use. Unless paused, their alerting set runs or is about to. */
void wakeup_mode_begin(struct wakeup_mode *wakeup_mode, const struct perf_counters *counters,
                       bool paused);

void wakeup_mode_set_paused(struct wakeup_mode *wakeup_mode, bool paused);

/* Alerts come on at once if they are wanted until after `now`, and go off a while after that. */
void wakeup_mode_want(struct wakeup_mode *wakeup_mode, uint64_t now, uint64_t until);

/* A thread that was being born during a change may have missed it. */
void wakeup_mode_note_births(struct wakeup_mode *wakeup_mode, uint64_t first_birth);
