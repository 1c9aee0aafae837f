#include "record/poll/wait_places.h"

#include "format/base/clock.h"
#include "record/proc/memory.h"

#define MAX_PLACES 16
#define MAX_STACK_BYTES (64 * KIB)
/* Where the maps are dear to read, they are kept for longer. */
#define MAP_COST_FACTOR 1000
#define LONGEST_CODE_LIFETIME (15 * SECOND)
#define CODE_LIFETIME (500 * MILLISECOND)

struct process_code {
    VEC(struct address_range) ranges;
};

void wait_places_deinit(struct wait_places *places)
{
    VEC_FOR (place, &places->places)
        VEC_FREE(&place->words);
    VEC_FREE(&places->places);
}

static void forget_code(struct place_finder *finder)
{
    IDMAP_FOR (entry, &finder->code_by_pid) {
        struct process_code *code = entry->pointer;
        VEC_FREE(&code->ranges);
        free(code);
    }
    idmap_deinit(&finder->code_by_pid);
}

void place_finder_deinit(struct place_finder *finder)
{
    forget_code(finder);
    VEC_FREE(&finder->stack);
}

static const struct process_code *code_of(struct place_finder *finder, const struct event *sample)
{
    if (sample->time >= finder->forgets_at) {
        forget_code(finder);
        finder->forgets_at = sample->time + CODE_LIFETIME;
    }
    struct process_code *code = idmap_get_pointer(&finder->code_by_pid, sample->pid);
    if (code)
        return code;
    code = NEW(struct process_code);
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    const uint64_t began = clock_now();
    memory_map_read(sample->tid, &map);
    finder->forgets_at = MIN(finder->forgets_at + MAP_COST_FACTOR * (clock_now() - began),
                             sample->time + LONGEST_CODE_LIFETIME);
    VEC_FOR (area, &map.areas)
        if (area->executable)
            VEC_PUSH(&code->ranges, {area->start, area->end});
    idmap_put_pointer(&finder->code_by_pid, sample->pid, code);
    return code;
}

static bool is_code(const struct process_code *code, uint64_t address)
{
    const size_t below = VEC_COUNT_UP_TO(&code->ranges, start, address);
    return below && address < code->ranges.items[below - 1].end;
}

static bool is_same_place(const struct wait_place *a, const struct wait_place *b)
{
    return a->at.sp == b->at.sp && a->at.pc == b->at.pc && a->words.count == b->words.count &&
           memcmp(a->words.items, b->words.items, a->words.count * sizeof *a->words.items) == 0;
}

void wait_places_add(struct wait_places *places, struct place_finder *finder,
                     const struct blocked_at *at, const struct event *sample)
{
    const struct stack_region *stack = &sample->sample.regions[0];
    if (sample->sample.region_count != 1 || 8 * stack->word_count > MAX_STACK_BYTES)
        return;
    const struct process_code *code = code_of(finder, sample);
    if (!is_code(code, at->pc))
        return;
    struct wait_place place = {.at = *at};
    for (size_t i = 0; i < stack->word_count; i++)
        if (may_be_pointer(stack->words[i]) &&
            is_code(code, stack->words[i] & arch_native()->code_address_mask))
            VEC_PUSH(&place.words, {stack->start + 8 * i, stack->words[i]});
    if (!place.words.count)
        return;
    size_t old = 0;
    while (old < places->places.count && !is_same_place(&places->places.items[old], &place))
        old++;
    if (old == MAX_PLACES)
        old = 0;
    if (old < places->places.count) {
        VEC_FREE(&places->places.items[old].words);
        VEC_SPLICE(&places->places, old, 1, 0);
    }
    VEC_PUSH(&places->places, place);
}

static bool is_intact(const struct wait_place *place, const struct stack_region *stack)
{
    VEC_FOR (word, &place->words) {
        const uint64_t index = (word->address - stack->start) / 8;
        if (index >= stack->word_count || stack->words[index] != word->value)
            return false;
    }
    return true;
}

bool wait_places_find(const struct wait_places *places, struct place_finder *finder, uint32_t tid,
                      struct blocked_at *at)
{
    uint64_t start = UINT64_MAX, end = 0;
    VEC_FOR (place, &places->places) {
        start = MIN(start, place->at.sp);
        end = MAX(end, VEC_LAST(&place->words).address + 8);
    }
    if (end <= start || end - start > MAX_STACK_BYTES)
        return false;
    VEC_RESERVE(&finder->stack, (end - start) / 8);
    const struct stack_region stack = {
        start, memory_read(tid, start, finder->stack.items, end - start) / 8, finder->stack.items};
    const struct wait_place *found = NULL;
    VEC_FOR (place, &places->places) {
        if (!is_intact(place, &stack))
            continue;
        if (found && (found->at.sp != place->at.sp || found->at.pc != place->at.pc))
            return false;
        found = place;
    }
    if (found)
        *at = found->at;
    return found;
}
