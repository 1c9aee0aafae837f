/* Copies samples between profiles, which both merges them and applies a selection for good. */
#pragma once

#include "report/query/selection.h"

/* Adds the selected part of `from` to `to`. If `to` is not empty, they must measure the same. */
MUST_CHECK struct error *profile_merge(struct profile *to, const struct profile *from,
                                       const struct selection *selection);

/* Adds all the samples of `from`, with its default value as one of `to`'s, and the others zero. */
void profile_merge_as(struct profile *to, const struct profile *from, size_t value);
