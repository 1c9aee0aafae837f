/* Two profiles compared by absolute cost, so that a function changes only if its own time does. */
#pragma once

#include "report/query/costs.h"
#include "report/query/identity/file_labels.h"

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
};

/*
 * Pairs the default values, and declares the functions of `before` where they are in `after`.
 * Deinitialise the diff even on failure.
 */
MUST_CHECK struct error *diff_init(struct diff *diff, struct profile *before,
                                   const struct profile *after);
void diff_deinit(struct diff *diff);

/* Whether sampling alone would often give a difference this large: two standard deviations. */
bool diff_is_noise(const struct diff *diff, int64_t before, int64_t after);

struct change {
    uint32_t frame_name;
    struct cost before, after;
};
typedef VEC(struct change) change_vec;

/* Joins the rows of two trees of the paired profile. They share frame names, having one shape. */
void diff_join(const cost_vec *before, const cost_vec *after, change_vec *changes);

/* By ORDER_SELF or ORDER_TOTAL: the largest change first. */
void diff_sort(const struct calltree *tree, enum cost_order order, change_vec *changes);
