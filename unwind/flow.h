/* Works out frames from machine code, by following its jumps and counting what it pushes. */
#pragma once

#include "unwind/cpu.h"

/* See struct unwind_cpu. */
bool x86_64_frame_since_entry(struct cursor function, size_t offset, struct frame_shape *shape);
bool x86_64_frame_until_return(struct cursor code, size_t offset, struct frame_shape *shape);
