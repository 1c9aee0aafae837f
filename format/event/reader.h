/* Reads a recording. */
#pragma once

#include "format/event/container.h"
#include "format/event/event.h"

/*
 * Sends every event that follows the header, which has been read. Damaged and cut stretches
 * become EVENT_GAP, and reading goes on after them.
 */
MUST_CHECK struct error *recording_read(struct input *input, const struct container_header *header,
                                        bool with_samples, struct event_sink *sink);

/* Sends the events of a chunk that a writer has relayed. */
MUST_CHECK struct error *recording_read_relayed(const struct buf *records, const struct arch *arch,
                                                struct event_sink *sink);
