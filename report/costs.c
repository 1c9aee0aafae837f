#include "report/costs.h"

#include "format/frame_name.h"

void costs_by_label(const struct calltree *tree, cost_vec *costs)
{
    costs->count = 0;
    VEC_EXTEND_TO(costs, tree->labels.count);
    AUTO_FREE uint32_t *on_path = NEW_ARRAY(uint32_t, tree->labels.count);
    for (struct calltree_walk walk = {0}; calltree_next(tree, &walk);) {
        const struct call_node *node = &tree->nodes.items[walk.node];
        if (walk.leaving) {
            on_path[node->label]--;
            continue;
        }
        struct cost *cost = &costs->items[node->label];
        cost->label = node->label;
        cost->self = value_add(cost->self, node->self);
        if (on_path[node->label]++ == 0)
            cost->total = value_add(cost->total, node->total);
    }
    size_t kept = 0;
    VEC_FOR (cost, costs)
        if (cost->label)
            costs->items[kept++] = *cost;
    costs->count = kept;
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
