/* The names that find a function, apart from the one that a view shows. */
#pragma once

#include "format/profile/profile.h"
#include "report/query/pattern.h"

/* Whether the pattern matches its name with or without a title, or is meant for its symbol. */
bool other_names_match(const struct pattern *pattern, const struct profile *profile,
                       const struct profile_function *function);
