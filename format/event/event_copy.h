/* Copies of events that outlive the call. */
#pragma once

#include "format/event/event.h"

/* How many words it takes to hold what the event borrows. */
size_t event_borrowed_words(const struct event *event);

/*
 * Moves that into `storage`. Script functions, sets of attributes and what a start event points to
 * stay put, since their producer keeps them.
 */
void event_take_borrowed(struct event *event, uint64_t *storage);
