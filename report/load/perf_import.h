/* From a perf.data file to the events of a recording, for sprof's own unwinder. */
#pragma once

#include "format/base/input.h"
#include "format/event/event.h"

/*
 * Each event becomes a source, and the one named `wanted`, which may be NULL, the first. Only the
 * end tells which were multiplexed: each source's weights must be multiplied by its entry in
 * `scales`.
 */
MUST_CHECK struct error *perf_import(struct input *input, const char *wanted, const char *sysroot,
                                     struct event_sink *sink, double scales[MAX_SOURCES]);
