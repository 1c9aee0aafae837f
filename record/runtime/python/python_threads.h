/* Finds CPython's state of the thread that was sampled. */
#pragma once

#include "record/runtime/python/python_objects.h"
#include "record/runtime/script_walk.h"

/* A state of the walk's thread that has frames, or 0. */
uint64_t python_thread_state(struct script_walk *walk, const struct python_memory *memory,
                             uint64_t runtime);

uint64_t python_current_frame(const struct python_memory *memory, uint64_t state);
