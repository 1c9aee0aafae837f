/* The Firefox Profiler's processed format, the one of its two that has weights. */
#pragma once

#include "format/base/output.h"
#include "format/profile/profile.h"

/* The first line of `header` is the title. */
void firefox_write(const struct profile *profile, const text_vec *header, struct output *out);
