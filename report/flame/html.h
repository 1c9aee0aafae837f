/* One page that needs no network: a flame graph, a table of functions and a filter by thread. */
#pragma once

#include "format/base/output.h"
#include "format/profile/profile.h"

/* The first line of `header` is the title. */
void html_write(const struct profile *profile, const text_vec *header, bool with_lines,
                struct output *out);
