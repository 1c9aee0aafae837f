/*
 * Puts the events of `call:` on their functions, as the binaries that hold them are mapped. A
 * uprobe is on a place in a file, and so serves every process. A breakpoint is on an address, so
 * each program needs its own, which its threads and forks inherit.
 */
#pragma once

#include "record/perf/triggers/call_state.h"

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
