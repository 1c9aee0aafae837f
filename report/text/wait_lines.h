/* The lines with which a wall profile's first screen answers. They are safe to print. */
#pragma once

#include "format/profile/profile.h"

typedef VEC(char *) line_vec;

/* Appends at most `rows`, and one for the idle threads. The lines are the caller's to free. */
void wait_lines_add(const struct profile *profile, size_t rows, line_vec *lines);
