/* Finds where the frames lie on a stack that a thread has switched from. */
#pragma once

#include "record/stack/stack_span.h"

/*
 * Whoever switches stacks keeps a way back, in a register or in a frame. So no caller lies below
 * the lowest pointer into `other` that the region and `fp` hold. Returns that pointer, or 0.
 */
uint64_t lowest_link(uint32_t tid, const struct stack_region *region, uint64_t fp,
                     struct stack_span other);
