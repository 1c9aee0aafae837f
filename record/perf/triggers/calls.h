/*
 * Puts the events of `call:` on their functions, as the binaries that hold them are mapped. A
 * uprobe is on a place in a file, and so serves every process. A breakpoint is on an address, so
 * each program needs its own, which its threads and forks inherit.
 */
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
    bool
        is_in_time; /* nothing has run since the mappings that it is shown, or nothing counts yet */
    uint32_t found; /* a bit for each source */
    uint32_t noted_late, noted_failure;
    struct idmap binaries; /* by identity and source: the functions there */
    struct idmap probed;   /* by file, offset and source */
    VEC(struct breakpoint) breakpoints;
};

/* NULL if this user can count calls here, in one of the two ways. */
MUST_CHECK struct error *calls_can_be_counted(bool *by_uprobes);

MUST_CHECK struct error *call_watch_init(struct call_watch *watch, struct perf_sampler *sampler);
void call_watch_deinit(struct call_watch *watch);

/* Shows it what a process had mapped before. */
void call_watch_catch_up(struct call_watch *watch, uint32_t pid, uint64_t time);

/* Call these before and after a launched command is released; the second also after attaching. */
void call_watch_hold(struct call_watch *watch, uint32_t pid);
void call_watch_begin(struct call_watch *watch);

/* Notes the functions that were never found, and those that were slowed down. */
void call_watch_conclude(struct call_watch *watch);
