/* What each stack lacks: its root, or the name of its innermost frame. */
#pragma once

#include "format/profile/profile.h"

struct stack_traits {
    uint32_t leaf_module; /* of the innermost frame that is code */
    uint32_t cut_module;  /* of the outermost, if it is truncated */
    bool is_truncated, is_unnamed, has_unnamed_jit, has_code;
};

/* By stack, for the caller to free. `frame_hidden` may be NULL. */
struct stack_traits *stack_traits_of(const struct profile *profile, const bool *frame_hidden);
