#include "record/stack/stack_links.h"

#include "record/proc/memory.h"

#define MAX_FALSE_LINKS 4

static uint64_t lowest_pointer(const struct stack_region *region, uint64_t fp,
                               struct stack_span span)
{
    uint64_t lowest = stack_span_holds(span, fp) && fp % 8 == 0 ? fp : span.end;
    for (size_t i = 0; i < region->word_count; i++) {
        const uint64_t word = region->words[i];
        if (word - span.start < lowest - span.start && word % 8 == 0)
            lowest = word;
    }
    return lowest == span.end ? 0 : lowest;
}

/* Programs also keep a stack's limit, far below its frames, where nothing has been written. */
static bool is_in_use(uint32_t tid, uint64_t address)
{
    uint64_t words[16];
    const size_t count = memory_read(tid, address, words, sizeof words) / 8;
    for (size_t i = 0; i < count; i++)
        if (words[i])
            return true;
    return false;
}

uint64_t lowest_link(uint32_t tid, const struct stack_region *region, uint64_t fp,
                     struct stack_span other)
{
    for (int i = 0; i < MAX_FALSE_LINKS && other.start < other.end; i++) {
        const uint64_t link = lowest_pointer(region, fp, other);
        if (!link || is_in_use(tid, link))
            return link;
        other.start = link + 8;
    }
    return 0;
}
