/* Telling the program's own functions from the system's, in a stack of a profile. */
#pragma once

#include "format/profile/profile.h"

/* Whether every program's waits may pass through it, as through those of the C library. */
bool function_is_plumbing(const struct profile *profile, const struct profile_function *function);

/*
 * Appends the functions of the stack that are no plumbing, innermost first: those in scripts, if
 * there are any. If there are none at all, its outermost.
 */
void stack_own_functions(const struct profile *profile, uint32_t stack, u32_vec *functions);

/* The first of those, or 0 for an empty stack. */
uint32_t stack_own_function(const struct profile *profile, uint32_t stack);
