/*
 * Sampling by bytes. A thread's allocated bytes are cut into stretches, and one byte of each is
 * drawn at random. The block that holds it stands for the whole stretch. That is as fair as a draw
 * for every byte, but a phase of the program is right to within one stretch. A block that is sure
 * to be drawn stands for just itself, and uses up no bytes.
 */
#pragma once

#include "heap/blocks.h"

/* Bytes up to and including the next that is drawn. 0 before the thread's first draw. */
extern PER_THREAD uint64_t bytes_to_sample __attribute__((visibility("hidden")));

/* If it is true, the size has been counted. Otherwise allocate, and call note_block. */
static inline bool passes_unsampled(size_t size)
{
    if (__builtin_expect(size >= bytes_to_sample, false))
        return false;
    bytes_to_sample -= size;
    return true;
}

/* Returns the block, which may be NULL. */
void *note_block(void *block, size_t size);

/* Call it before the block can be used again. */
void note_free(const void *block);

/* For a call that frees the block only if it succeeds. The first's result goes to the second. */
uint32_t begin_move(const void *block);
void end_move(const void *block, uint32_t number, bool was_freed);

void note_mapping(size_t size);

/* Call it once the C library can be used. */
void sampling_begin(bool has_scripts);
