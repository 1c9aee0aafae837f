/* Events for what a process had before anyone was listening. */
#pragma once

#include "record/capture/feed.h"
#include "record/proc/memory_map.h"

/* Sends the identified EVENT_MAP for an executable area of `map`. `common` has its IDs and time. */
MUST_CHECK struct error *snapshot_area(struct binaries *binaries, struct event common,
                                       const struct memory_map *map, const struct memory_area *area,
                                       struct event_sink *sink);

/* Sends `moved`, after the mapping that it was found in if it does not cover all of that. */
MUST_CHECK struct error *send_moved_code(const struct event *mapping, const struct event *moved,
                                         struct event_sink *sink);

/* Queues the process's threads, their names and its executable mappings. False if it has gone. */
bool snapshot_process(struct feed *feed, uint32_t pid, uint64_t time);
