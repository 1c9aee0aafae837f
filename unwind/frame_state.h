/* One frame's registers, and the stack memory that a walk may read. */
#pragma once

#include "format/event/event.h"

struct frame_state {
    const struct arch *arch;
    uint64_t registers[MAX_REGISTERS]; /* 0 if unknown, or not a pointer */
    bool knows_all_values; /* they are straight from the thread, so a register's 0 is its value */
    const struct stack_region *regions;
    size_t region_count;
};

/* The region that holds the address or ends at it, or NULL. */
static inline const struct stack_region *stack_region_at(const struct frame_state *state,
                                                         uint64_t address)
{
    for (size_t i = 0; i < state->region_count; i++)
        if (address - state->regions[i].start <= 8 * state->regions[i].word_count)
            return &state->regions[i];
    return NULL;
}

static inline bool stack_read(const struct frame_state *state, uint64_t address, uint64_t *word)
{
    for (size_t i = 0; i < state->region_count && address % 8 == 0; i++) {
        const uint64_t index = (address - state->regions[i].start) / 8;
        if (index < state->regions[i].word_count) {
            *word = state->regions[i].words[index];
            return true;
        }
    }
    return false;
}
