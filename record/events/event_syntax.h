/* How events are spelt, which is as perf does. */
#pragma once

#include "record/events/event_spec.h"

/* The first event of a list, for the caller to free. `*rest` is NULL after the last. */
char *event_text_next(const char **rest);

/* The spec's strings are kept in `texts`. */
MUST_CHECK struct error *event_text_parse(const char *text, struct strtab *texts,
                                          struct event_spec *spec);
