/* Java's threads. */
#pragma once

#include "record/runtime/hotspot/hotspot_layout.h"

/* Where the call into Java is described that the entry frame with this record has made, or 0. */
uint64_t hotspot_call_at(const struct script_walk *walk, uint64_t record);

/* The address of the sampled thread's JavaThread. 0 unless it has called Java. */
uint64_t hotspot_thread(struct script_walk *walk);

/* Sets the walk's name of the thread, if that can be read. */
void hotspot_read_thread_name(struct script_walk *walk, uint64_t thread);
