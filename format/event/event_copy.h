/* Copies of events that outlive the call. */
#pragma once

#include "format/event/event.h"

/* How many words it takes to hold what the event borrows. */
size_t event_borrowed_words(const struct event *event);

/* Moves that into `storage`. Script functions and a start event's strings, which last as long as
 * their source, stay put. */
void event_take_borrowed(struct event *event, uint64_t *storage);
