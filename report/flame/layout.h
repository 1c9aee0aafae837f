/* The boxes of a flame graph that are wide enough to see. */
#pragma once

#include "format/profile/frame_category.h"
#include "report/query/calltree.h"
#include "report/query/mine/packages.h"

/* One or two profiles' costs in a box, or in a node of the tree by itself. */
struct flame_cost {
    int64_t width;
    int64_t sides[2];
};

struct flame_box {
    uint32_t frame_name, depth;
    int64_t start;
    struct flame_cost cost;
};

typedef VEC(struct flame_box) flame_box_vec;

/*
 * Appends the root and the rest, each before those that it holds, and siblings by name. `costs` is
 * by node. `reversed` puts the innermost functions at the root, and their callers on them.
 */
void flame_lay_out(const struct calltree *tree, const struct flame_cost *costs, bool reversed,
                   flame_box_vec *boxes);

/* By frame name, its place in the order of names. For the caller to free. */
uint32_t *flame_rank_frame_names(const struct calltree *tree);

static inline enum frame_category flame_category(const struct profile *profile,
                                                 const struct packages *packages, uint32_t function)
{
    const enum frame_category category = frame_category_of(profile, function);
    return packages->is_mixed && packages->is_own[function] && category != CATEGORY_UNNAMED
               ? CATEGORY_OWN
               : category;
}
