/* Finds the execution context of the Ruby thread or fiber that was sampled. */
#pragma once

#include "record/runtime/ruby/ruby_objects.h"

/* The start of a context, which is the same in every version. */
struct ruby_context {
    uint64_t stack, stack_words; /* values grow up from its start, frames down from its end */
    uint64_t frame;
    uint64_t tag; /* the innermost of a chain on the C stack */
    uint64_t interrupts, fiber, thread;
};

static inline uint64_t ruby_stack_end(const struct ruby_context *context)
{
    return context->stack + 8 * context->stack_words;
}

/* False if the thread runs no Ruby. */
bool ruby_find_context(struct script_walk *walk, const struct ruby_memory *memory,
                       struct ruby_context *context);
