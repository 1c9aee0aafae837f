#include "format/event/codec/stack_image.h"

#include <string.h>

#include "format/base/alloc.h"

void stack_image_deinit(struct stack_image *image)
{
    free(image->words);
    *image = (struct stack_image){0};
}

size_t stack_image_cover(struct stack_image *image, const struct stack_region *region)
{
    uint64_t start = region->start, end = stack_region_end(region);
    const bool touches = image->words && start <= image->end && end >= image->start;
    if (touches && MAX(end, image->end) - MIN(start, image->start) <= MAX_REGION_BYTES) {
        start = MIN(start, image->start);
        end = MAX(end, image->end);
    } else {
        stack_image_deinit(image);
    }

    size_t allocated = 0;
    if (!image->words || start < image->storage_start || end > image->storage_end) {
        /* Stacks grow downwards, so the spare room goes there. */
        const uint64_t spare = MIN(((end - start) / 2 + 512) & ~UINT64_C(7), start);
        struct stack_image larger = {.storage_start = start - spare, .storage_end = end};
        larger.words = NEW_ARRAY(uint64_t, (end - larger.storage_start) / 8);
        if (image->words)
            memcpy(stack_image_at(&larger, image->start), stack_image_at(image, image->start),
                   image->end - image->start);
        stack_image_deinit(image);
        *image = larger;
        allocated = end - larger.storage_start;
    }
    image->start = start;
    image->end = end;
    return allocated;
}
