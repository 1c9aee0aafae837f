/* Waiting, summed by who asked for it. Every wait's innermost frames are the C library's. */
#pragma once

#include "report/query/calltree.h"

struct wait_row {
    /* Both are frame names. */
    uint32_t function; /* the innermost in a script, or else outside system libraries */
    uint32_t reason;   /* the system call, or else [blocked] or [runnable] */
    int64_t time;
};
typedef VEC(struct wait_row) wait_row_vec;

/* The tree must be by function, and weighed by waiting. The longest come first. */
void wait_summary_find(const struct calltree *tree, wait_row_vec *waits);
