/* A frame's arguments and local variables, in brief. */
#pragma once

#include "record/runtime/python/python_frames.h"

/* Appends a frame of language_of_variables for each that has a value. `frame` may be 0. */
void python_add_variables(struct python_walk *python, uint64_t frame);
