/* The first screen's lines on the user's own code. */
#pragma once

#include "report/text/heap_lines.h"

/* Adds none unless the selection asks for it, or little of the cost lies in that code itself. */
void add_own_lines(const struct profile *profile, size_t value, const struct selection *selection,
                   line_vec *lines);
