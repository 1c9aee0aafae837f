/*
 * A profile's stacks merged by what their frames are called. The shape is built once and can be
 * weighed many times. Node 0 is the root, and a parent has a lower index than its children.
 */
#pragma once

#include "report/query/identity/file_labels.h"
#include "report/query/pattern.h"
#include "report/query/selection.h"

/* What makes two frames the same. */
enum frame_key {
    KEY_FUNCTION,
    KEY_LINE,
    KEY_FILE,
    KEY_MODULE,
    KEY_PACKAGE,
};

/* Whether the profile must be loaded with lines, which bring the functions' files. */
static inline bool key_needs_lines(enum frame_key key)
{
    return key != KEY_FUNCTION && key != KEY_MODULE;
}

struct calltree_options {
    enum frame_key key;
    const struct file_labels *file_labels; /* NULL for whole paths */
    bool ignores_modules;
    bool avoids_semicolons;
    bool folds_recursion;     /* a call to a function close above goes back to its node */
    const bool *frame_hidden; /* may be NULL */
};

struct frame_name {
    const char *text;           /* safe to print */
    uint32_t module;            /* 0 unless it tells this frame name from others */
    struct profile_frame frame; /* the first that got the frame name */
};

struct call_node {
    uint32_t parent, frame_name;
    uint32_t first_child, next_sibling;
    int64_t self, total; /* a node that the weighing left at zero is as good as absent */
};

struct calltree {
    const struct profile *profile;
    enum frame_key key;
    VEC(struct frame_name) frame_names; /* frame name 0 is the root's */
    VEC(struct call_node) nodes;
    uint32_t *node_of_stack;
    int64_t *stack_self;           /* by the profile's stacks */
    uint32_t *frame_name_of_frame; /* 0 for a hidden frame */
    struct strtab texts;
};

void calltree_init(struct calltree *tree, const struct profile *profile,
                   const struct calltree_options *options);
void calltree_deinit(struct calltree *tree);
#define AUTO_CALLTREE CLEANUP(calltree_deinit)

/* Sets every node's cost from one of the profile's values. `selector` may be NULL. */
void calltree_weigh(struct calltree *tree, size_t value, const struct selector *selector);

/* Turns a weighed tree bottom-up, down to a share of its total. It cannot be weighed again. */
void calltree_reverse(struct calltree *tree, double least_percent);

static inline const struct frame_name *calltree_frame_name(const struct calltree *tree,
                                                           uint32_t node)
{
    return &tree->frame_names.items[tree->nodes.items[node].frame_name];
}

/* Hashes that tell a frame name, or a path of them, in a tree of any profile. Never 0. */
uint64_t calltree_frame_name_key(const struct calltree *tree, uint32_t frame_name);

static inline uint64_t calltree_path_key(uint64_t parent_key, uint64_t frame_name_key)
{
    return (parent_key * 0x9e3779b97f4a7c15U + frame_name_key) | 1;
}

/* A walk that enters and then leaves each node with a cost, the root aside. Zero it to begin. */
struct calltree_walk {
    uint32_t node;
    bool leaving;
};
bool calltree_next(const struct calltree *tree, struct calltree_walk *walk);

/* Replaces `children` with the node's children that have a cost, the dearest first. */
void calltree_children(const struct calltree *tree, uint32_t node, u32_vec *children);

/* By frame name, whether the pattern matches its text or other names. For the caller to free. */
bool *calltree_match_frame_names(const struct calltree *tree, const struct pattern *pattern);
