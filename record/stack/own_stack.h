/* The stack that a thread was started on. */
#pragma once

#include "record/stack/stack_span.h"

/* glibc puts a thread's descriptor on top of its stack. Returns an address inside that, or 0. */
uint64_t thread_descriptor(uint32_t tid);

/*
 * Empty if neither the C library nor the kernel tells. Of a main stack, `frames_end` is where the
 * arguments begin; of any other, 0.
 */
struct stack_span own_stack_of(uint32_t pid, uint32_t tid, uint64_t *frames_end);
