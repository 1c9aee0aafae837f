/* Threads that do next to nothing but wait for work, as those of a pool may. */
#pragma once

#include "report/query/waits/timeline.h"

/* Whether the set is of a wait that a thread makes when it has nothing to do. */
bool is_wait_for_work(const struct profile *profile, struct awaited awaited);

/* Appends their IDs. Where no thread works, none counts as idle: the waiting is the answer. */
void find_idle_threads(const struct timeline *timeline, u32_vec *tids);
