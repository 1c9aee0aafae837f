#include "report/query/other_events.h"

#include "format/profile/events.h"
#include "report/query/find_function.h"

static struct calltree weigh_twin(const struct calltree *tree, size_t value,
                                  const struct selector *selector)
{
    struct calltree twin = {.profile = tree->profile,
                            .key = tree->key,
                            .frame_names = tree->frame_names,
                            .node_of_stack = tree->node_of_stack,
                            .stack_self = NEW_ARRAY(int64_t, tree->profile->stacks.count),
                            .frame_name_of_frame = tree->frame_name_of_frame};
    VEC_EXTEND_TO(&twin.nodes, tree->nodes.count);
    memcpy(twin.nodes.items, tree->nodes.items, tree->nodes.count * sizeof *tree->nodes.items);
    calltree_weigh(&twin, value, selector);
    free(TAKE(twin.stack_self));
    return twin;
}

void other_events_init(struct other_events *others, const struct calltree *tree, size_t chosen,
                       const struct selector *selector)
{
    const struct profile *profile = tree->profile;
    *others = (struct other_events){.tree = tree, .chosen = chosen};
    if (!profile_has_several_events(profile))
        return;
    for (size_t value = 0; value < profile->value_count; value++) {
        if (value == chosen || !profile_value_is_event(profile, value) ||
            !profile_total(profile, value))
            continue;
        others->values[others->count] = value;
        others->twins[others->count++] = weigh_twin(tree, value, selector);
    }
}

void other_events_deinit(struct other_events *others)
{
    for (; others->count; others->count--)
        VEC_FREE(&others->twins[others->count - 1].nodes);
}

static void set_cost(struct event_costs *costs, size_t value, int64_t self, int64_t total)
{
    costs->self[value] = self;
    costs->total[value] = total;
}

struct event_costs other_events_of_node(const struct other_events *others, uint32_t node)
{
    struct event_costs costs = {0};
    const struct call_node *own = &others->tree->nodes.items[node];
    set_cost(&costs, others->chosen, own->self, own->total);
    for (size_t i = 0; i < others->count; i++) {
        const struct call_node *twin = &others->twins[i].nodes.items[node];
        set_cost(&costs, others->values[i], twin->self, twin->total);
    }
    return costs;
}

struct event_costs other_events_of_frame_name(const struct other_events *others,
                                              uint32_t frame_name)
{
    struct event_costs costs = {0};
    const struct cost own = cost_of_frame_name(others->tree, frame_name);
    set_cost(&costs, others->chosen, own.self, own.total);
    for (size_t i = 0; i < others->count; i++) {
        const struct cost twin = cost_of_frame_name(&others->twins[i], frame_name);
        set_cost(&costs, others->values[i], twin.self, twin.total);
    }
    return costs;
}

static double share_of(const struct calltree *tree, int64_t amount)
{
    return tree->nodes.items[0].total ? (double)amount / (double)tree->nodes.items[0].total : 0;
}

double other_events_share(const struct other_events *others, uint32_t node)
{
    double most = 0;
    for (const struct calltree *twin = others->twins; twin < others->twins + others->count; twin++)
        most = MAX(most, share_of(twin, twin->nodes.items[node].total));
    return most;
}

void other_events_add_children(const struct other_events *others, uint32_t node, u32_vec *children)
{
    const struct call_node *nodes = others->tree->nodes.items;
    for (uint32_t child = nodes[node].first_child; child && others->count;
         child = nodes[child].next_sibling)
        if (!nodes[child].total && other_events_share(others, child) > 0)
            VEC_PUSH(children, child);
}

/* Events have different units, so such rows go by their largest share of any. */
static void add_missing_rows(const struct event_table *table, cost_vec *rows)
{
    const struct other_events *others = table->others;
    AUTO_FREE bool *is_there = NEW_ARRAY(bool, others->tree->frame_names.count);
    VEC_FOR (row, rows)
        is_there[row->frame_name] = true;
    AUTO_VEC cost_vec missing = {0};
    for (uint32_t name = 1; name < others->tree->frame_names.count; name++) {
        struct cost shares = {0};
        for (size_t i = 0; i < others->count && !is_there[name]; i++) {
            const struct cost cost = table->costs.items[name * others->count + i];
            const struct calltree *twin = &others->twins[i];
            shares.frame_name = MAX(shares.frame_name, cost.frame_name);
            shares.self =
                MAX(shares.self, (int64_t)(CLAMP(share_of(twin, cost.self), 0.0, 1.0) * 1e15));
            shares.total =
                MAX(shares.total, (int64_t)(CLAMP(share_of(twin, cost.total), 0.0, 1.0) * 1e15));
        }
        if (shares.frame_name)
            VEC_PUSH(&missing, shares);
    }
    costs_sort(others->tree, ORDER_SELF, &missing);
    VEC_FOR (row, &missing)
        VEC_PUSH(rows, {.frame_name = row->frame_name});
}

void event_table_fill(struct event_table *table, const struct other_events *others,
                      uint32_t subject, enum direction direction, cost_vec *rows)
{
    event_table_deinit(table);
    table->others = others;
    if (!others->count)
        return;
    VEC_EXTEND_TO(&table->costs, others->tree->frame_names.count * others->count);
    AUTO_VEC cost_vec costs = {0};
    for (size_t i = 0; i < others->count; i++) {
        if (subject)
            costs_of_neighbours(&others->twins[i], subject, direction, &costs);
        else
            costs_by_frame_name(&others->twins[i], &costs);
        VEC_FOR (cost, &costs)
            table->costs.items[cost->frame_name * others->count + i] = *cost;
    }
    add_missing_rows(table, rows);
}

void event_table_deinit(struct event_table *table)
{
    VEC_FREE(&table->costs);
}

struct event_costs event_table_row(const struct event_table *table, struct cost row)
{
    const struct other_events *others = table->others;
    struct event_costs costs = {0};
    set_cost(&costs, others->chosen, row.self, row.total);
    for (size_t i = 0; i < others->count; i++) {
        const struct cost cost = table->costs.items[row.frame_name * others->count + i];
        set_cost(&costs, others->values[i], cost.self, cost.total);
    }
    return costs;
}

struct error *other_events_find_functions(const struct other_events *others, const char *name,
                                          u32_vec *frame_names)
{
    struct error *error = find_functions(others->tree, name, frame_names);
    for (size_t i = 0; error && i < others->count; i++) {
        struct error *again = find_functions(&others->twins[i], name, frame_names);
        if (!again)
            error_destroy(TAKE(error));
        error_destroy(again);
    }
    return error;
}
