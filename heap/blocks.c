#include "heap/blocks.h"

/* Threads that check at the same time may pass it, but not by enough to wrap a mark. */
#define HIGHEST_MARK 128

uint8_t block_marks[1 << MARK_BITS];

/* A block lies in its bucket or the next. */
static size_t first_slot(const void *block)
{
    return ((uintptr_t)block * 0x9e3779b97f4a7c15U >> 40) % (HEAP_MAX_BLOCKS / BUCKET_SIZE) *
           BUCKET_SIZE;
}

bool block_table_put(struct block_table *table, const void *block, uint32_t number)
{
    const size_t first = first_slot(block);
    for (size_t i = first;
         i < first + (size_t)2 * BUCKET_SIZE && LOAD(*mark_of(block)) < HIGHEST_MARK; i++) {
        if (REPLACE(table->addresses[i], 0, (uintptr_t)block)) {
            table->numbers[i] = number;
            INCREASE(*mark_of(block), 1);
            return true;
        }
    }
    return false;
}

uint32_t block_table_take(struct block_table *table, const void *block)
{
    const size_t first = first_slot(block);
    for (size_t i = first; block && i < first + (size_t)2 * BUCKET_SIZE; i++) {
        if (LOAD(table->addresses[i]) != (uintptr_t)block)
            continue;
        const uint32_t number = table->numbers[i];
        if (!REPLACE(table->addresses[i], (uintptr_t)block, 0))
            return 0;
        INCREASE(*mark_of(block), UINT8_MAX);
        return number;
    }
    return 0;
}
