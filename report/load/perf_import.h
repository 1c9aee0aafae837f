/* From a perf.data file to the events of a recording, for sprof's own unwinder. */
#pragma once

#include "format/base/input.h"
#include "format/event/event.h"

/*
 * Of several events it takes the one named `wanted`, which may be NULL, or else the first. Only the
 * end tells whether it was multiplexed: the weights that were sent must be multiplied by `scale`.
 */
MUST_CHECK struct error *perf_import(struct input *input, const char *wanted, const char *sysroot,
                                     struct event_sink *sink, double *scale);
