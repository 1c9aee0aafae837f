/* The ends of a stretch of time, as people name them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum moment_kind {
    MOMENT_NONE,
    MOMENT_OFFSET,      /* from the start of the profile */
    MOMENT_UNIX,        /* nanoseconds since 1970 */
    MOMENT_TIME_OF_DAY, /* local, from midnight */
};

struct moment {
    enum moment_kind kind;
    uint64_t value;
};

struct stretch {
    struct moment from, to;
};

/* Whether it goes by the wall clock. */
bool stretch_is_absolute(const struct stretch *stretch);

/*
 * Turns both ends into MOMENT_UNIX, for data that lasts from `start` to `end`. A time of day is its
 * last occurrence before the end, or for the later of two, its first after the earlier.
 */
void stretch_resolve(struct stretch *stretch, uint64_t start, uint64_t end);
