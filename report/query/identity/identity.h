/* What the questions about functions of one name share. */
#pragma once

#include "format/profile/profile.h"

/* Only these kinds can have namesakes that a profile could tell from them. */
static inline bool has_identity(const struct profile_function *function)
{
    return function->kind == FUNCTION_NATIVE || function->kind == FUNCTION_SCRIPT;
}

/* A script's function is declared where its code begins. */
static inline struct declaration declaration_of(const struct profile_function *function)
{
    if (function->kind != FUNCTION_SCRIPT || function->declaration.linkage || !function->file)
        return function->declaration;
    return (struct declaration){LINKAGE_LOCAL, function->file, .line = function->start_line};
}

/* Of a function whose line, in another version of its file, holds a different one of its name. */
#define COLUMN_OF_OTHER_VERSION UINT32_MAX

/* The one spelling of a path, so that strings can be compared by number. */
uint32_t simplified_path(struct profile *profile, uint32_t path);

/*
 * By string of `profile`, whether it is the name of a function of `other`, in a module that is not
 * skipped. `is_module_skipped` may be NULL. For the caller to free.
 */
bool *shared_names(const struct profile *profile, const struct profile *other,
                   const bool *is_module_skipped);
