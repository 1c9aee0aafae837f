#include "format/base/arena.h"

#include <stdint.h>
#include <string.h>

#include "format/base/alloc.h"

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

void arena_deinit(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->used = 0;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        out_of_memory();
    size = (size + 7) & ~(size_t)7;
    if (!arena->newest || size > arena->newest->size - arena->used) {
        const size_t usual = arena->newest ? MIN(arena->newest->size * 2, 256 * KIB) : KIB;
        const size_t block_size = MAX(usual, size);
        struct arena_block *block = xcalloc(1, sizeof *block + block_size);
        block->older = arena->newest;
        block->size = block_size;
        arena->newest = block;
        arena->used = 0;
    }
    void *start = arena->newest->bytes + arena->used;
    arena->used += size;
    return start;
}

void *arena_copy(struct arena *arena, const void *source, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, source, size) : copy;
}
