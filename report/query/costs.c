#include "report/query/costs.h"

#include "format/profile/frame_name.h"

/* The name that a node's cost goes to, or 0: its own, or with `subject` its call's other end. */
static uint32_t row_of(const struct calltree *tree, const struct call_node *node, uint32_t subject,
                       enum direction direction)
{
    if (!subject)
        return node->frame_name;
    const uint32_t caller = tree->nodes.items[node->parent].frame_name;
    return direction == CALLERS ? (node->frame_name == subject ? caller : 0)
                                : (caller == subject ? node->frame_name : 0);
}

static void sum_costs(const struct calltree *tree, uint32_t subject, enum direction direction,
                      cost_vec *costs)
{
    costs->count = 0;
    VEC_EXTEND_TO(costs, tree->frame_names.count);
    AUTO_FREE uint32_t *on_path = NEW_ARRAY(uint32_t, tree->frame_names.count);
    for (struct calltree_walk walk = {0}; calltree_next(tree, &walk);) {
        const struct call_node *node = &tree->nodes.items[walk.node];
        const uint32_t frame_name = row_of(tree, node, subject, direction);
        if (walk.leaving) {
            on_path[frame_name]--;
            continue;
        }
        struct cost *cost = &costs->items[frame_name];
        cost->frame_name = frame_name;
        cost->self = value_add(cost->self, node->self);
        if (on_path[frame_name]++ == 0)
            cost->total = value_add(cost->total, node->total);
    }
    size_t kept = 0;
    VEC_FOR (cost, costs)
        if (cost->frame_name)
            costs->items[kept++] = *cost;
    costs->count = kept;
}

void costs_by_frame_name(const struct calltree *tree, cost_vec *costs)
{
    sum_costs(tree, 0, CALLERS, costs);
}

void costs_of_neighbours(const struct calltree *tree, uint32_t frame_name, enum direction direction,
                         cost_vec *costs)
{
    sum_costs(tree, frame_name, direction, costs);
    costs_sort(tree, ORDER_TOTAL, costs);
}

struct cost cost_of_frame_name(const struct calltree *tree, uint32_t frame_name)
{
    struct cost cost = {.frame_name = frame_name};
    AUTO_FREE bool *inside = NEW_ARRAY(bool, tree->nodes.count);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        inside[i] = inside[node->parent] || node->frame_name == frame_name;
        cost.self = value_add(cost.self, node->frame_name == frame_name ? node->self : 0);
        cost.total = value_add(cost.total, inside[i] ? node->self : 0);
    }
    return cost;
}

struct ordering {
    const struct calltree *tree;
    enum cost_order order;
};

static int compare_costs(const void *a, const void *b, void *context)
{
    const struct cost *left = a, *right = b;
    const struct ordering *ordering = context;
    const struct frame_name *left_frame_name = &ordering->tree->frame_names.items[left->frame_name];
    const struct frame_name *right_frame_name =
        &ordering->tree->frame_names.items[right->frame_name];
    const struct profile *profile = ordering->tree->profile;
    int order = 0;
    if (ordering->order == ORDER_TOTAL)
        order = COMPARE(right->total, left->total);
    else if (ordering->order == ORDER_NAME)
        order = strcmp(left_frame_name->text, right_frame_name->text);
    else if (ordering->order == ORDER_MODULE)
        order = strcmp(module_name(profile, left_frame_name->module),
                       module_name(profile, right_frame_name->module));
    order = order ? order : COMPARE(right->self, left->self);
    order = order ? order : COMPARE(right->total, left->total);
    order = order ? order : strcmp(left_frame_name->text, right_frame_name->text);
    return order ? order
                 : strcmp(module_name(profile, left_frame_name->module),
                          module_name(profile, right_frame_name->module));
}

void costs_sort(const struct calltree *tree, enum cost_order order, cost_vec *costs)
{
    struct ordering ordering = {tree, order};
    VEC_SORT(costs, compare_costs, &ordering);
}
