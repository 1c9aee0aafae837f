/* Two profiles compared by absolute cost, so that a function changes only if its own time does. */
#pragma once

#include "report/query/costs.h"
#include "report/query/identity/file_labels.h"
#include "report/query/runs.h"

/* The values of a paired profile. */
enum {
    VALUE_BEFORE,
    VALUE_AFTER,
};

struct diff {
    struct profile paired;
    struct file_labels files;
    int64_t periods[2]; /* what one sample stands for, on each side */
    bool is_of_heap;
    /* The paired values are means over these. */
    size_t runs[2];
    struct spread wall[2], cpu[2];
    double margin; /* of the total's change, as a share of the total; 0 unless it has runs */
};

static inline bool diff_has_runs(const struct diff *diff)
{
    return diff->runs[VALUE_BEFORE] > 1 && diff->runs[VALUE_AFTER] > 1;
}

/*
 * Pairs the default values, and declares the functions of `before` where they are in `after`.
 * Deinitialise the diff even on failure.
 */
MUST_CHECK struct error *diff_init(struct diff *diff, struct profile *before,
                                   const struct profile *after);
void diff_deinit(struct diff *diff);

/* How large a change of the total is noise: by the runs' spread, or else by sampling. */
double diff_total_margin(const struct diff *diff, int64_t before, int64_t after);
bool diff_total_is_noise(const struct diff *diff, int64_t before, int64_t after);

/*
 * For any part: whether sampling alone would often give a difference this large, which is two
 * standard deviations, or the runs' totals vary by as large a share.
 */
bool diff_is_noise(const struct diff *diff, int64_t before, int64_t after);

struct change {
    uint32_t frame_name;
    struct cost before, after;
    double self_margin, total_margin; /* 0 until diff_find_margins */
};
typedef VEC(struct change) change_vec;

/* Joins the rows of two trees of the paired profile. They share frame names, having one shape. */
void diff_join(const cost_vec *before, const cost_vec *after, change_vec *changes);

/* Takes them from the spread between runs, if there are some. It weighs the tree anew. */
void diff_find_margins(const struct diff *diff, struct calltree *tree, change_vec *changes);

/* By ORDER_SELF or ORDER_TOTAL: the largest change first. */
void diff_sort(const struct calltree *tree, enum cost_order order, change_vec *changes);
