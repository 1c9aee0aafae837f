/* What all views share: the profile, the filters on it, and its call tree under those filters. */
#pragma once

#include "report/listing/listing.h"
#include "report/query/diff.h"
#include "report/query/other_events.h"
#include "report/query/pattern.h"

/* A call tree, and when comparing, its twin for the earlier profile. Zero it to begin. */
struct tree_pair {
    struct calltree now, before;
    struct other_events others; /* of `now` */
    struct calltree_options options;
    uint64_t shape, weights; /* the workspace's counts when it was made */
};

struct workspace {
    const struct profile *profile;
    const struct diff *diff; /* NULL unless comparing */
    const struct listing_options *listing_options;
    size_t value;
    struct selection selection; /* it owns the patterns */
    const char *label;          /* its one choice, or NULL */
    struct selector selector;
    uint64_t shape;   /* counts the changes to which frames there are */
    uint64_t weights; /* counts all changes to costs */
    struct tree_pair functions, folded_functions;
    bool folds_recursion, unfolds_others, shows_full_names;
    struct pattern search;
    uint32_t subject; /* a function of the profile: the one that the views of one function show */
};

void workspace_init(struct workspace *workspace, const struct profile *profile,
                    const struct diff *diff, const struct listing_options *listing_options);
void workspace_deinit(struct workspace *workspace);

/* Call it after changing the selection or the value. If that is not valid, nothing else changes. */
MUST_CHECK struct error *workspace_apply(struct workspace *workspace, bool hiding_changed);

void pair_deinit(struct tree_pair *pair);

/* Brings a forest up to date, doing no more than is needed. */
const struct tree_pair *workspace_grow(const struct workspace *workspace, struct tree_pair *pair,
                                       enum frame_key key, bool folds_recursion);

/* By function: as it is, or with recursion folded if the user has asked for that. */
const struct tree_pair *workspace_functions(struct workspace *workspace);
const struct tree_pair *workspace_call_paths(struct workspace *workspace);

/* The subject's frame name in a tree by function, or 0 if it is hidden. */
uint32_t workspace_subject_frame_name(const struct workspace *workspace,
                                      const struct calltree *tree);
