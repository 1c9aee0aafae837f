/* The ends of a stretch of time, as people name them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum time_point_kind {
    POINT_NONE,
    POINT_OFFSET,      /* from the start of the profile */
    POINT_UNIX,        /* nanoseconds since 1970 */
    POINT_TIME_OF_DAY, /* local, from midnight */
};

struct time_point {
    enum time_point_kind kind;
    uint64_t value;
};

struct time_range {
    struct time_point from, to;
    bool is_moment; /* it is one second, which among an agent's windows stands for its whole one */
};

/* Whether it goes by the wall clock. */
bool time_range_is_absolute(const struct time_range *range);

/*
 * Turns both ends into MOMENT_UNIX, for data that lasts from `start` to `end`. A time of day is its
 * last occurrence before the end, or for the later of two, its first after the earlier.
 */
void time_range_resolve(struct time_range *range, uint64_t start, uint64_t end);
