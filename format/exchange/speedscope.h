/* speedscope's own format: a sampled profile for each thread, in time order. */
#pragma once

#include "format/base/output.h"
#include "format/profile/profile.h"

void speedscope_write(const struct profile *profile, const char *title, bool with_lines,
                      struct output *out);
