/*
 * Where 3.9 runs a state. Its loop links nothing on the stack, but it and its callers save pointers
 * to the state and to each frame there. Stale copies may lie anywhere, so such mentions give only
 * bounds: a frame's loop is no higher than its highest, and no lower than its lowest.
 */
#pragma once

#include "record/runtime/python/python_objects.h"
#include "record/runtime/script_walk.h"

/* Roughly where the state's outermost loop is on the walk's stack, or 0 if it is on another. */
uint64_t python_position_by_mentions(struct script_walk *walk, const struct python_memory *memory,
                                     uint64_t state);

/* How many of the state's innermost frames certainly run below `frame`, which is another's. */
size_t python_frames_below(const struct script_walk *walk, const struct python_memory *memory,
                           uint64_t state, uint64_t frame);
