/*
 * Carries out what hold_policy.h decides about wakeups. Whether a sample wakes its reader at once
 * cannot be changed on an open event, and costs an interrupt even if the reader is not waiting. So
 * the target has two sets of events, a prompt and a quiet one, and one of them runs at a time.
 */
#pragma once

#include <pthread.h>

#include "record/perf/counters.h"
#include "record/perf/hold_policy.h"

/* Any thread may use it. */
struct wakeup_mode {
    pthread_mutex_t lock;
    const struct perf_counters *counters; /* NULL until they are open */
    struct wakeup_state state;
    bool is_quiet; /* atomic: a copy, for those who lack the lock */
};

void wakeup_mode_init(struct wakeup_mode *mode);
void wakeup_mode_deinit(struct wakeup_mode *mode);

/*
 * The counters must stay as they are until the next call, which may give NULL while they are
 * changed. Unless paused, their prompt set runs or is about to.
 */
void wakeup_mode_begin(struct wakeup_mode *mode, const struct perf_counters *counters, bool paused);

void wakeup_mode_set_paused(struct wakeup_mode *mode, bool paused);

/* Changes sets if that is due, given that threads are to be held until then. */
void wakeup_mode_want(struct wakeup_mode *mode, uint64_t now, uint64_t until);

/* Repeats the last change if a thread that was announced since `first_birth` may have missed it. */
void wakeup_mode_note_births(struct wakeup_mode *mode, uint64_t first_birth);
