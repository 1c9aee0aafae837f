/* The parts of the library that stand in for an allocator's functions. */
#pragma once

#include "heap/sampling.h"

/*
 * Some of an allocator's functions call others, which come back to this library. So each is tried
 * once, and counted only if nothing below it has counted. The result is a mask for sizes.
 */
static inline uint64_t begin_trial(void)
{
    const uint64_t saved = bytes_to_sample;
    bytes_to_sample = UINT64_MAX;
    return saved;
}

static inline size_t end_trial(uint64_t saved)
{
    const bool was_counted = bytes_to_sample != UINT64_MAX;
    bytes_to_sample = saved;
    return was_counted ? 0 : SIZE_MAX;
}

/* False within the search itself: an old dlsym asks for memory, and copes without. */
bool find_allocator(void);

void cxx_hooks_begin(void);

/* Returns whether the process has a Python. */
bool python_hooks_begin(void);
