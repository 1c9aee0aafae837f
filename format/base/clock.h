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

/* What the calling thread has used. */
static inline uint64_t clock_cpu(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * When the work done since `cpu_before` may be done again, to take 1/`factor` of a core. By the
 * wall clock, one preemption would make for a long rest.
 */
static inline uint64_t clock_after_rest(uint64_t cpu_before, uint64_t factor)
{
    return clock_now() + factor * (clock_cpu() - cpu_before);
}
