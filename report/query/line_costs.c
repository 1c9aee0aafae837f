#include "report/query/line_costs.h"

/* One frame of the function, in one stack. */
struct visit {
    uint64_t key;
    uint32_t outer; /* the number of the nearest earlier visit in that stack, or 0 */
};

struct finder {
    const struct calltree *tree;
    VEC(struct visit) visits;
    struct idmap numbers;
    line_cost_vec *line_costs;
};

static uint32_t visit(struct finder *finder, uint32_t outer, struct line_cost cost)
{
    for (uint32_t earlier = outer; earlier && cost.total;
         earlier = finder->visits.items[earlier - 1].outer)
        cost.total = finder->visits.items[earlier - 1].key == cost.key ? 0 : cost.total;
    if (!idmap_get(&finder->numbers, cost.key)) {
        VEC_PUSH(finder->line_costs, {.key = cost.key});
        idmap_put(&finder->numbers, cost.key, finder->line_costs->count);
    }
    struct line_cost *line_cost =
        &finder->line_costs->items[idmap_get(&finder->numbers, cost.key) - 1];
    line_cost->self = value_add(line_cost->self, cost.self);
    line_cost->total = value_add(line_cost->total, cost.total);
    if (!cost.total) /* a repeat adds nothing to the chain, which so stays short */
        return outer;
    VEC_PUSH(&finder->visits, {cost.key, outer});
    return (uint32_t)finder->visits.count;
}

static int64_t *stack_totals(const struct calltree *tree)
{
    const struct profile *profile = tree->profile;
    int64_t *totals = xcopy(tree->stack_self, profile->stacks.count * sizeof *totals);
    for (size_t i = profile->stacks.count; i-- > 1;)
        totals[profile->stacks.items[i].parent] =
            value_add(totals[profile->stacks.items[i].parent], totals[i]);
    return totals;
}

void find_line_costs(const struct calltree *tree, uint32_t frame_name, enum line_kind kind,
                     line_cost_vec *line_costs)
{
    const struct profile *profile = tree->profile;
    struct finder finder = {.tree = tree, .line_costs = line_costs};
    AUTO_FREE int64_t *totals = stack_totals(tree);
    AUTO_FREE uint32_t *last_visit = NEW_ARRAY(uint32_t, profile->stacks.count);
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        const struct profile_location *location = &profile->locations.items[stack->location];
        last_visit[i] = last_visit[stack->parent];
        const uint32_t end = totals[i] ? location->frame_count : 0;
        for (uint32_t j = 0; j < end; j++) {
            if (tree->frame_name_of_frame[location->first_frame + j] != frame_name)
                continue;
            const struct profile_frame *frame = &profile_frames(profile, location)[j];
            const uint64_t line =
                idmap_pair(profile->functions.items[frame->function].file, frame->line);
            const struct line_cost cost = {
                kind == LINE_OF_SOURCE ? line : stack->location,
                j + 1 == end || kind == LINE_OF_ASSEMBLY ? tree->stack_self[i] : 0, totals[i]};
            last_visit[i] = visit(&finder, last_visit[i], cost);
            if (kind == LINE_OF_ASSEMBLY) /* it may be inlined into itself */
                break;
        }
    }
    VEC_SORT_BY(line_costs, key);
    VEC_FREE(&finder.visits);
    idmap_deinit(&finder.numbers);
}
