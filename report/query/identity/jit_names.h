/* The names that a runtime's perf map gives to functions, as releases that read only that showed.
 */
#pragma once

#include "format/profile/profile.h"
#include "report/query/pattern.h"

/*
 * Whether `name` is the function's in such a map: "int Items.checksum(byte[])" or
 * "JS:*checksum /srv/items.js:3:18".
 */
bool is_perf_map_name(const struct profile *profile, const struct profile_function *function,
                      const char *name);

/* Whether the pattern reaches from the function's name into what such a map adds to it. */
bool perf_map_name_matches(const struct pattern *pattern, const struct profile *profile,
                           const struct profile_function *function);
