/*
 * Copies the names that JITs write for their code into the recording. A zeroed watch is empty.
 *
 * A process's files are read once in each batch of events that has a sample of it, and otherwise
 * seldom. When a name came to be known matters only to samples, so idle processes cost little.
 */
#pragma once

#include "format/base/idmap.h"
#include "format/base/vec.h"
#include "format/event/event.h"

struct jit_watch {
    VEC(struct jit_file *) files;
    struct idmap by_pid; /* the latest file of each live process */
    uint64_t round;      /* how many times it has caught up */
    bool removes_maps;   /* that appear during the recording, on deinitialising */
};

void jit_watch_deinit(struct jit_watch *watch);

/* Give it the mappings: executable memory of no file, or a jitdump's, shows that there is a JIT. */
void jit_watch_notice(struct jit_watch *watch, const struct event *event);

/* Give it all other events before they are sent. It first sends the names that they may need. */
MUST_CHECK struct error *jit_watch_precede(struct jit_watch *watch, const struct event *event,
                                           struct event_sink *sink);

/* Call it after each batch of events. With `reads_all`, no name that is written stays unsent. */
MUST_CHECK struct error *jit_watch_catch_up(struct jit_watch *watch, uint64_t time, bool reads_all,
                                            struct event_sink *sink);
