#include "report/query/costs.h"

#include "format/profile/frame_name.h"

/* The label that a node's cost goes to, or 0: its own, or with a `subject`, its call's
 * other end. */
static uint32_t row_of(const struct calltree *tree, const struct call_node *node, uint32_t subject,
                       enum direction direction)
{
    if (!subject)
        return node->label;
    const uint32_t caller = tree->nodes.items[node->parent].label;
    return direction == CALLERS ? (node->label == subject ? caller : 0)
                                : (caller == subject ? node->label : 0);
}

static void sum_costs(const struct calltree *tree, uint32_t subject, enum direction direction,
                      cost_vec *costs)
{
    costs->count = 0;
    VEC_EXTEND_TO(costs, tree->labels.count);
    AUTO_FREE uint32_t *on_path = NEW_ARRAY(uint32_t, tree->labels.count);
    for (struct calltree_walk walk = {0}; calltree_next(tree, &walk);) {
        const struct call_node *node = &tree->nodes.items[walk.node];
        const uint32_t label = row_of(tree, node, subject, direction);
        if (walk.leaving) {
            on_path[label]--;
            continue;
        }
        struct cost *cost = &costs->items[label];
        cost->label = label;
        cost->self = value_add(cost->self, node->self);
        if (on_path[label]++ == 0)
            cost->total = value_add(cost->total, node->total);
    }
    size_t kept = 0;
    VEC_FOR (cost, costs)
        if (cost->label)
            costs->items[kept++] = *cost;
    costs->count = kept;
}

void costs_by_label(const struct calltree *tree, cost_vec *costs)
{
    sum_costs(tree, 0, CALLERS, costs);
}

void costs_of_neighbours(const struct calltree *tree, uint32_t label, enum direction direction,
                         cost_vec *costs)
{
    sum_costs(tree, label, direction, costs);
    costs_sort(tree, ORDER_TOTAL, costs);
}

struct cost cost_of_label(const struct calltree *tree, uint32_t label)
{
    struct cost cost = {.label = label};
    AUTO_FREE bool *inside = NEW_ARRAY(bool, tree->nodes.count);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        inside[i] = inside[node->parent] || node->label == label;
        cost.self = value_add(cost.self, node->label == label ? node->self : 0);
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
    const struct label *left_label = &ordering->tree->labels.items[left->label];
    const struct label *right_label = &ordering->tree->labels.items[right->label];
    const struct profile *profile = ordering->tree->profile;
    int order = 0;
    if (ordering->order == ORDER_TOTAL)
        order = COMPARE(right->total, left->total);
    else if (ordering->order == ORDER_NAME)
        order = strcmp(left_label->text, right_label->text);
    else if (ordering->order == ORDER_MODULE)
        order = strcmp(module_name(profile, left_label->module),
                       module_name(profile, right_label->module));
    order = order ? order : COMPARE(right->self, left->self);
    order = order ? order : COMPARE(right->total, left->total);
    order = order ? order : strcmp(left_label->text, right_label->text);
    return order ? order
                 : strcmp(module_name(profile, left_label->module),
                          module_name(profile, right_label->module));
}

void costs_sort(const struct calltree *tree, enum cost_order order, cost_vec *costs)
{
    struct ordering ordering = {tree, order};
    VEC_SORT(costs, compare_costs, &ordering);
}
