/* What the perf sampler keeps for the events of `call:`. calls.h works on it. */
#pragma once

#include "format/base/idmap.h"
#include "format/event/event.h"
#include "record/target/slow_start.h"

struct perf_sampler;

struct breakpoint {
    uint32_t pid;
    uint64_t address, since;
    uint64_t place; /* a hash of the binary and the offset in it */
    const struct trigger *trigger;
};

/* Zero it to begin. */
struct call_watch {
    struct event_sink sink; /* takes mappings, execs and exits, and never fails */
    struct slow_start slow_start;
    struct perf_sampler *sampler; /* NULL if there are no such events */
    bool uses_uprobes;
    bool is_in_time; /* nothing has run since these mappings, or nothing counts yet */
    uint32_t found;  /* a bit for each source */
    uint32_t noted_late, noted_failure;
    struct idmap binaries; /* by identity and source: the functions there */
    struct idmap probed;   /* by file, offset and source */
    VEC(struct breakpoint) breakpoints;
};
