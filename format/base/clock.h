/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "format/base/macros.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* 0 if the clock cannot be read. */
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) ? 0 : (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(uint64_t time)
{
    return (struct timespec){.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
}

/* When work that lasted from `began` until now may next be done, to take 1/`factor` of the time. */
static inline uint64_t clock_after_rest(uint64_t began, uint64_t factor)
{
    return began + factor * (clock_now() - began);
}
