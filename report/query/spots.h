/* Where within one function its time goes. */
#pragma once

#include "report/query/calltree.h"

enum spot_kind {
    SPOT_LINE,    /* the key is the file's string and the line, as a pair */
    SPOT_ADDRESS, /* the key is a location; the function is then its physical one */
};

struct spot {
    uint64_t key;
    int64_t self, total;
};
typedef VEC(struct spot) spot_vec;

/* The tree must be by function, and weighed. Recursion counts once. The spots are sorted by key. */
void find_spots(const struct calltree *tree, uint32_t label, enum spot_kind kind, spot_vec *spots);
