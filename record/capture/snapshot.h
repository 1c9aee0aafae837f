/* Events for what a process had before anyone was listening. */
#pragma once

#include "record/capture/feed.h"
#include "record/proc/memory_map.h"

/* An identified EVENT_MAP for an executable area. */
struct event snapshot_mapping(struct binaries *binaries, uint32_t pid, uint32_t tid, uint64_t time,
                              const struct memory_area *area);

/* Queues the process's threads, their names and its executable mappings. */
void snapshot_process(struct feed *feed, uint32_t pid, uint64_t time);
