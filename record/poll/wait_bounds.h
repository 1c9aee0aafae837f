/*
 * When the wait that a thread was last seen in began and ended, and who ended it, by its switch
 * records. A record may come a little after a look that it preceded. Nothing is known from a gap in
 * the records until the next wait.
 */
#pragma once

#include "record/capture/switch_record.h"

/* Zero it to begin. Each member is 0 while it is not known. */
struct wait_bounds {
    uint64_t last_blocking; /* 0 if it has run since */
    uint64_t seen_at;       /* by the look that first met the wait */
    uint64_t began, woken_at, resumed_at;
    uint32_t waker;
    uint64_t blocked_since_seen; /* in waits that are over, with their turns in the queue */
};

/* Give it the thread's records in time order. */
void wait_bounds_take(struct wait_bounds *bounds, const struct switch_record *record);

/* A look has met a new wait. */
void wait_bounds_begin(struct wait_bounds *bounds, uint64_t time);

/* For a thread that is blocked at the time: the most that it can have been since `seen_at`. */
uint64_t wait_bounds_most_blocked(const struct wait_bounds *bounds, uint64_t time);

static inline uint64_t wait_bounds_end(const struct wait_bounds *bounds)
{
    return bounds->woken_at ? bounds->woken_at : bounds->resumed_at;
}
