/*
 * Counts the threads that are born while sampling. The kernel gives each a fresh timer, at a full
 * period, and has no way to choose its phase. So reports say how far that may put shares off.
 */
#pragma once

#include "format/base/idmap.h"
#include "format/event/event.h"

/* Zero it to begin. */
struct newborns {
    struct idmap unsampled; /* those that live, and have had no sample yet */
    uint64_t count, sampled_count;
    bool is_paused;
};

void newborns_deinit(struct newborns *newborns);

/* Events must come in time order. */
void newborns_see(struct newborns *newborns, const struct event *event);
