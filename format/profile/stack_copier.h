/* Copies parts of one profile into another, each once. */
#pragma once

#include "format/profile/profile.h"

/* A location all of whose frames are hidden. */
#define LOCATION_DROPPED UINT32_MAX

struct stack_copier {
    struct profile *to;
    const struct profile *from;
    const bool *frame_hidden; /* may be NULL */
    bool drops_addresses;     /* locations with the same frames then become one */

    /* Private. By index in `from`, the index in `to`, or 0 until that is needed. */
    uint32_t *modules, *locations, *processes, *attribute_sets;
    struct idmap stacks; /* by the root that it hangs from, and the stack */
    u32_vec pending;
};

void stack_copier_init(struct stack_copier *copier, struct profile *to, const struct profile *from);
void stack_copier_deinit(struct stack_copier *copier);

uint32_t copy_string(struct stack_copier *copier, uint32_t string);
uint32_t copy_module(struct stack_copier *copier, uint32_t id); /* without its counts of trouble */
uint32_t copy_function(struct stack_copier *copier, uint32_t id);
uint32_t copy_location(struct stack_copier *copier, uint32_t id);

/* Hangs it from `root`, a stack of `to` or 0. */
uint32_t copy_stack(struct stack_copier *copier, uint32_t root, uint32_t id);

uint32_t copy_process(struct stack_copier *copier, uint32_t id);
uint32_t copy_thread(struct stack_copier *copier, uint32_t id);
uint32_t copy_attribute_set(struct stack_copier *copier, uint32_t id);

/* What was recorded and what the values are, for a profile that has none yet. */
void copy_description(struct stack_copier *copier);
