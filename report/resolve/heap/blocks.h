/* Follows sampled blocks from their allocation to their end, and from one profile into the next. */
#pragma once

#include "format/event/event.h"
#include "format/profile/stack_copier.h"

/* A zeroed one is empty. Times are since the start of the profile. */
struct open_blocks {
    struct idmap by_pid;
    double spare_count; /* the fraction of a block that rounding has left over */
};

void open_blocks_deinit(struct open_blocks *blocks);

/* Adds the sample to the profile. */
void open_blocks_allocate(struct open_blocks *blocks, struct profile *profile,
                          struct profile_sample sample, uint32_t attributes,
                          const struct event *event);

void open_blocks_free(struct open_blocks *blocks, struct profile *profile, uint32_t pid,
                      uint32_t number, uint64_t time);

/* Those that an exit leaves count as live, and those that an exec leaves do not. */
void open_blocks_end_program(struct open_blocks *blocks, struct profile *profile, uint32_t pid,
                             bool count_as_live, uint64_t time);

/* Call it before the stacks are named. Each block that is open then has a sample. */
void open_blocks_finish(struct open_blocks *blocks, struct profile *profile, uint64_t time);

/* After that. */
void open_blocks_move(struct open_blocks *blocks, struct stack_copier *copier);
