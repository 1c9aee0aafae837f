#include "report/query/wait_summary.h"

#include "symbol/runtime/own_code.h"

static const struct profile_function *function_of(const struct calltree *tree, uint32_t node)
{
    return &tree->profile->functions.items[calltree_frame_name(tree, node)->frame.function];
}

/* All of a script's waits pass through the same few native functions, and methods with no file. */
static uint32_t caller_of(const struct calltree *tree, uint32_t leaf)
{
    const struct call_node *nodes = tree->nodes.items;
    for (uint32_t node = leaf; node; node = nodes[node].parent) {
        const struct profile_function *function = function_of(tree, node);
        if (function->kind == FUNCTION_SCRIPT && *profile_text(tree->profile, function->file))
            return node;
    }
    uint32_t caller = leaf;
    while (nodes[caller].parent && function_is_plumbing(tree->profile, function_of(tree, caller)))
        caller = nodes[caller].parent;
    return caller;
}

static int compare_waits(const void *a, const void *b, void *context)
{
    const struct wait_row *left = a, *right = b;
    const struct frame_name *frame_names = context;
    const int order = COMPARE(right->time, left->time);
    return order ? order
                 : strcmp(frame_names[left->function].text, frame_names[right->function].text);
}

void wait_summary_find(const struct calltree *tree, wait_row_vec *waits)
{
    const struct call_node *nodes = tree->nodes.items;
    CLEANUP(idmap_deinit) struct idmap numbers = {0};
    for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++) {
        if (!nodes[leaf].self)
            continue;
        const uint32_t parent = nodes[leaf].parent;
        const bool in_call = function_of(tree, parent)->kind == FUNCTION_KERNEL &&
                             strcmp(calltree_frame_name(tree, leaf)->text, BLOCKED_FRAME) == 0;
        const struct wait_row wait = {nodes[caller_of(tree, leaf)].frame_name,
                                      nodes[in_call ? parent : leaf].frame_name, 0};
        const uint64_t key = idmap_pair(wait.function, wait.reason);
        if (!idmap_get(&numbers, key)) {
            VEC_PUSH(waits, wait);
            idmap_put(&numbers, key, waits->count);
        }
        int64_t *time = &waits->items[idmap_get(&numbers, key) - 1].time;
        *time = value_add(*time, nodes[leaf].self);
    }
    VEC_SORT(waits, compare_waits, tree->frame_names.items);
}
