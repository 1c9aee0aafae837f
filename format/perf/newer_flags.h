/* Flags of an event's attributes that Linux 5.10's headers lack. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* By their bit in the word of flags. */
enum perf_flag {
    PERF_WITH_BUILD_IDS = 34,
    PERF_INHERIT_THREAD = 35,
    PERF_REMOVE_ON_EXEC = 36,
};

static inline size_t perf_flag_offset(enum perf_flag flag)
{
    return offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t) + flag / 8;
}

static inline bool perf_flag(const struct perf_event_attr *attributes, enum perf_flag flag)
{
    return ((const uint8_t *)attributes)[perf_flag_offset(flag)] >> flag % 8 & 1;
}

static inline void perf_set_flag(struct perf_event_attr *attributes, enum perf_flag flag, bool on)
{
    uint8_t *byte = (uint8_t *)attributes + perf_flag_offset(flag);
    *byte = (uint8_t)((*byte & ~(1U << flag % 8)) | (unsigned)on << flag % 8);
}
