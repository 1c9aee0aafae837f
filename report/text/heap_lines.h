/* The figures of the heap, each with its error and the functions behind it. */
#pragma once

#include "report/query/selection.h"

typedef VEC(char *) line_vec;

/* Appends lines that are safe to print. */
void heap_lines_add(line_vec *lines, const struct profile *profile,
                    const struct selection *selection);
