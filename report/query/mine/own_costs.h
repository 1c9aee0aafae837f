/* What the user's own functions cost, each with all that it called of others' code. */
#pragma once

#include "report/query/mine/packages.h"
#include "report/query/selection.h"

struct own_cost {
    uint32_t function;
    int64_t charged, self;
    uint32_t callee; /* the one of another's that most of the rest went through, or 0 */
    int64_t in_callee;
};

struct own_costs {
    VEC(struct own_cost) rows; /* the dearest first */
    int64_t whole, self;
};

void own_costs_find(struct own_costs *costs, const struct profile *profile, size_t value,
                    const struct selector *selector, const struct packages *packages);
