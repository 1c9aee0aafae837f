/* Folded text, as tools and people save it: a line for each stack, with its count at the end. */
#pragma once

#include "format/base/input.h"
#include "format/profile/profile.h"

/* Whether a line that begins with this frame would be skipped. */
bool folded_root_is_comment(const char *root, bool has_callees);

/* Fills an empty profile. An error gives the number of the line. */
MUST_CHECK struct error *folded_read(struct input *input, struct profile *profile);
