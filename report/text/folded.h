/* Folded stacks: one sorted line for each, root first, with its count of sampling periods. */
#pragma once

#include "format/base/output.h"
#include "format/profile/profile.h"

void folded_write(const struct profile *profile, size_t value, bool with_lines, struct output *out);
