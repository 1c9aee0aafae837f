/* What each stack lacks: its root, or the name of its innermost frame. */
#pragma once

#include "format/profile/profile.h"

enum trait {
    TRAIT_CODE = 1 << 0,    /* some frame is, and not a marker */
    TRAIT_UNNAMED = 1 << 1, /* the innermost of those is */
    TRAIT_UNNAMED_JIT = 1 << 2,
    TRAIT_TRUNCATED = 1 << 3,
};

struct stack_traits {
    const struct profile *profile;
    uint8_t *of_locations, *of_stacks;
    uint32_t *cut_modules; /* by stack: if it is truncated, that of its outermost code */
};

/* `frame_hidden` may be NULL. */
void stack_traits_init(struct stack_traits *traits, const struct profile *profile,
                       const bool *frame_hidden);
void stack_traits_deinit(struct stack_traits *traits);

/* The module of a stack's innermost code, or 0. */
uint32_t stack_traits_leaf_module(const struct stack_traits *traits, uint32_t stack);
