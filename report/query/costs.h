/* What each frame name of a weighed call tree costs. Recursion is never counted twice. */
#pragma once

#include "report/query/calltree.h"

struct cost {
    uint32_t frame_name;
    int64_t self, total;
};
typedef VEC(struct cost) cost_vec;

enum cost_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    ORDER_MODULE,
};

/* Replaces `costs` with a row for each frame name that has any. */
void costs_by_frame_name(const struct calltree *tree, cost_vec *costs);

void costs_sort(const struct calltree *tree, enum cost_order order, cost_vec *costs);

enum direction {
    CALLERS,
    CALLEES,
};

/*
 * Replaces `costs` with a row for each direct caller or callee. Its total is the time spent under
 * those calls, and its self is the part of that spent in the function called. The dearest are
 * first.
 */
void costs_of_neighbours(const struct calltree *tree, uint32_t frame_name, enum direction direction,
                         cost_vec *costs);

/* The row for one frame name: zero if it has none. */
struct cost cost_of_frame_name(const struct calltree *tree, uint32_t frame_name);
