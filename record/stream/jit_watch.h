/* Copies the names that JITs write for their code into the recording. A zeroed watch is empty. */
#pragma once

#include "format/base/idmap.h"
#include "format/base/vec.h"
#include "format/event/event.h"

struct jit_watch {
    VEC(struct jit_file *) files;
    struct idmap perf_maps; /* the live processes' files, by pid */
    bool removes_maps;      /* that appear during the recording, on deinitialising */
};

void jit_watch_deinit(struct jit_watch *watch);

/* Give it the mappings: executable memory of no file, or a jitdump's, shows that there is a JIT. */
void jit_watch_notice(struct jit_watch *watch, const struct event *event);

/* Sends the names that have been written since the last call. */
MUST_CHECK struct error *jit_watch_read(struct jit_watch *watch, uint64_t time,
                                        struct event_sink *sink);
