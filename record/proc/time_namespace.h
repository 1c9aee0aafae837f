/* A time namespace shifts the clocks that its processes read, but not the one of perf_event. */
#pragma once

#include <stdint.h>

/* How far the thread's CLOCK_MONOTONIC is ahead of the kernel's; 0 if that cannot be learned. */
int64_t time_namespace_offset(uint32_t tid);

/* The same for sprof. */
int64_t time_namespace_own_offset(void);

/* A moment from before the other clock's zero becomes its first, since 0 stands for none. */
static inline uint64_t time_shifted(uint64_t time, int64_t offset)
{
    return offset < 0 && time <= -(uint64_t)offset ? 1 : time + (uint64_t)offset;
}
