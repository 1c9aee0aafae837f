/* What the thread that a wait was for did meanwhile. */
#pragma once

#include "report/query/waits/timeline.h"

/* A span's part in another stretch of time. */
struct overlap {
    const struct life *life;
    const struct span *span;
    uint64_t start, end;
};
typedef VEC(struct overlap) overlap_vec;

/*
 * Appends only what is known to fall within the wait, so the lengths are weights and need not add
 * up. A lock's holder cannot have been waiting for it: a waker that was stands for whoever it
 * waited for in turn.
 */
void find_culprits(const struct timeline *timeline, struct overlap wait, overlap_vec *overlaps);
