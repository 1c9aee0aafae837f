/* The lines with which a wall profile's first screen answers. They are safe to print. */
#pragma once

#include "report/query/selection.h"

/* A zeroed one is empty, as is that of a profile which does not say what was waited on. */
struct wait_lines {
    VEC(char *) rows; /* the longest first */
    char *idle;       /* NULL unless threads are left out */
    u32_vec idle_tids;
};

/* The rows are of the selected waits, and their holders from the whole profile. */
void wait_lines_init(struct wait_lines *lines, const struct profile *profile,
                     const struct selection *selection);
void wait_lines_deinit(struct wait_lines *lines);
