/* Names the code that a CRuby frame runs. */
#pragma once

#include "record/interp/ruby_objects.h"

/* `method` is the frame's method entry, or 0. False if the memory makes no sense. */
bool ruby_describe_script(struct script_walk *walk, const struct ruby_memory *memory,
                          uint64_t instructions, uint64_t pc, uint64_t method,
                          struct script_frame *frame);
bool ruby_describe_c_method(struct script_walk *walk, const struct ruby_memory *memory,
                            uint64_t method, struct script_frame *frame);
