/* The sampled blocks that are live, by address. It takes no locks. */
#pragma once

#include "heap/system.h"

#define MARK_BITS 17
#define BUCKET_SIZE 8

/* How many live blocks hash to each. After a fork it may say too many, but never too few. */
extern uint8_t block_marks[1 << MARK_BITS] __attribute__((visibility("hidden")));

/* Neighbours get neighbouring marks, so that a run of frees touches few cache lines. */
static inline uint8_t *mark_of(const void *block)
{
    const uintptr_t address = (uintptr_t)block;
    return &block_marks[(address >> 4 ^ address >> (4 + MARK_BITS)) % sizeof block_marks];
}

static inline bool may_be_sampled(const void *block)
{
    return __builtin_expect(__atomic_load_n(mark_of(block), __ATOMIC_RELAXED) != 0, false);
}

struct block_table {
    uintptr_t addresses[HEAP_MAX_BLOCKS + BUCKET_SIZE];
    uint32_t numbers[HEAP_MAX_BLOCKS + BUCKET_SIZE];
};

/* False if there is no room. */
bool block_table_put(struct block_table *table, const void *block, uint32_t number);

/* Removes the block, and returns its number; or 0. */
uint32_t block_table_take(struct block_table *table, const void *block);
