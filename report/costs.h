/* What each label of a weighed call tree costs. Recursion is never counted twice. */
#pragma once

#include "report/calltree.h"

struct cost {
    uint32_t label;
    int64_t self, total;
};
typedef VEC(struct cost) cost_vec;

enum cost_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    ORDER_MODULE,
};

/* Replaces `costs` with a row for each label that has any. */
void costs_by_label(const struct calltree *tree, cost_vec *costs);

void costs_sort(const struct calltree *tree, enum cost_order order, cost_vec *costs);
