#include "report/query/mine/own_costs.h"

/* A stack's innermost function of the user's, and what that was calling. */
struct blame {
    uint32_t own, callee;
};

static struct blame *blame_stacks(const struct profile *profile, const struct packages *packages)
{
    struct blame *blames = NEW_ARRAY(struct blame, profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_location *location =
            &profile->locations.items[profile->stacks.items[i].location];
        blames[i] = blames[profile->stacks.items[i].parent];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            const uint32_t function = profile_frames(profile, location)[j].function;
            if (packages->is_own[function])
                blames[i] = (struct blame){function, 0};
            else if (!blames[i].callee)
                blames[i].callee = function;
        }
    }
    return blames;
}

static int compare_charged(const void *a, const void *b, void *context __attribute__((unused)))
{
    const struct own_cost *first = a, *second = b;
    return (first->charged < second->charged) - (first->charged > second->charged);
}

void own_costs_find(struct own_costs *costs, const struct profile *profile, size_t value,
                    const struct selector *selector, const struct packages *packages)
{
    *costs = (struct own_costs){0};
    AUTO_FREE struct blame *blames = blame_stacks(profile, packages);
    AUTO_FREE struct own_cost *all = NEW_ARRAY(struct own_cost, profile->functions.count);
    CLEANUP(idmap_deinit) struct idmap by_call = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t amount = selector_value(selector, profile, i, value);
        const struct blame blame = blames[profile->samples.items[i].stack];
        costs->whole = value_add(costs->whole, MAX(amount, 0));
        if (amount <= 0 || !blame.own)
            continue;
        struct own_cost *cost = &all[blame.own];
        cost->function = blame.own;
        cost->charged = value_add(cost->charged, amount);
        if (!blame.callee) {
            cost->self = value_add(cost->self, amount);
            costs->self = value_add(costs->self, amount);
            continue;
        }
        const uint64_t key = idmap_pair(blame.own, blame.callee);
        const int64_t sum = value_add((int64_t)idmap_get(&by_call, key), amount);
        idmap_put(&by_call, key, (uintptr_t)sum);
        if (sum > cost->in_callee) {
            cost->callee = blame.callee;
            cost->in_callee = sum;
        }
    }
    for (size_t i = 1; i < profile->functions.count; i++)
        if (all[i].charged)
            VEC_PUSH(&costs->rows, all[i]);
    VEC_SORT(&costs->rows, compare_charged, NULL);
}
