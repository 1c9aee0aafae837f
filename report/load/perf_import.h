/* From a perf.data file to the events of a recording, for sprof's own unwinder. */
#pragma once

#include "format/base/input.h"
#include "format/event/event.h"

/* Of several events it takes the one named `wanted`, which may be NULL, or else the first. */
MUST_CHECK struct error *perf_import(struct input *input, const char *wanted,
                                     struct event_sink *sink);

/* Whether `name` means the event, which perf may call "cycles:u" or "cpu_core/cycles/". */
bool perf_event_has_name(const char *event, const char *name);
