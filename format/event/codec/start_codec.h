/* The record that begins a recording, and declares its sources. */
#pragma once

#include "format/base/buf.h"
#include "format/event/event.h"

void start_encode(const struct start_event *start, struct buf *out);

/* The event borrows from the input, and from `sources`, which this fills in. */
void start_decode(struct cursor *in, struct start_event *start, struct source_list *sources);

/* Whether they are one event, with or without its waiting: all that sprof 0.1.0 can tell apart. */
bool sources_are_usual(const struct source_list *sources);
