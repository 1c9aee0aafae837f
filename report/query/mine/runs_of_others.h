/* Runs of others' frames that do not branch, which flame graphs fold. page.js has the same rule. */
#pragma once

#include "report/query/mine/packages.h"

#define SHORTEST_FOLDED_RUN 4

static inline bool is_others_code(const struct packages *packages, uint32_t function)
{
    return packages->is_mixed && packages->name[function] && !packages->is_own[function];
}

/* `first` is the cost of the run's first frame. One that mostly works by itself is worth seeing. */
static inline bool run_goes_on(int64_t first, int64_t total, int64_t self)
{
    return (double)total >= 0.95 * (double)first && self < total / 2;
}
