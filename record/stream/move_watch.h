/*
 * Notices when memory that is mapped over a binary's code is a copy of that code, and keeps it the
 * binary's. A zeroed watch is empty.
 */
#pragma once

#include "record/proc/binaries.h"
#include "symbol/module/address_spaces.h"

struct move_watch {
    VEC(struct undecided_move) undecided;
    struct strtab paths;
};

void move_watch_deinit(struct move_watch *watch);

/* Sends the mapping on as what it is. `maps` are its process's, and do not have it yet. */
MUST_CHECK struct error *move_watch_pass(struct move_watch *watch, struct binaries *binaries,
                                         const struct maps *maps, const struct event *mapping,
                                         struct event_sink *sink);

/* Give it each EVENT_THREAD, once that has been sent on. A daemon's parent is soon gone. */
MUST_CHECK struct error *move_watch_inherit(struct move_watch *watch, struct binaries *binaries,
                                            const struct event *birth, struct event_sink *sink);

/* Sends the mappings of copies that have been filled since the last call. */
MUST_CHECK struct error *move_watch_recheck(struct move_watch *watch, struct binaries *binaries,
                                            uint64_t time, struct event_sink *sink);
