/* Where within one function its time goes. */
#pragma once

#include "report/query/calltree.h"

enum line_kind {
    LINE_OF_SOURCE,   /* the key is the file's string and the line, as a pair */
    LINE_OF_ASSEMBLY, /* the key is a location; what is inlined into the function then counts as
                         itself */
};

struct line_cost {
    uint64_t key;
    int64_t self, total;
};
typedef VEC(struct line_cost) line_cost_vec;

/* The tree must be by function, and weighed. Recursion counts once. Costs are sorted by key. */
void find_line_costs(const struct calltree *tree, uint32_t frame_name, enum line_kind kind,
                     line_cost_vec *line_costs);
