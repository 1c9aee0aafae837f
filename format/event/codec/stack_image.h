/* The last known contents of one stack, by runtime address.  */
#pragma once

#include "format/event/event.h"

struct stack_image {
    uint64_t start, end;                 /* the addresses that have been covered */
    uint64_t storage_start, storage_end; /* those that `words` spans */
    uint64_t *words;
};

void stack_image_deinit(struct stack_image *image);

/*
 * Makes the image cover the region's addresses. Words not covered before are zero. A region that
 * does not touch the image is another stack, and replaces it. Returns the bytes allocated.
 */
size_t stack_image_cover(struct stack_image *image, const struct stack_region *region);

static inline uint64_t *stack_image_at(const struct stack_image *image, uint64_t address)
{
    return image->words + (address - image->storage_start) / 8;
}
