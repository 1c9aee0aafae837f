/* Reads a recording. */
#pragma once

#include "format/container.h"
#include "format/event.h"

/*
 * Sends every event that follows the header, which has been read. Damaged and cut stretches
 * become EVENT_GAP, and reading goes on after them.
 */
MUST_CHECK struct error *recording_read(struct input *input, const struct container_header *header,
                                        bool with_samples, struct event_sink *sink);
