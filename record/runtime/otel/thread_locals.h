/* Finds a thread's own copy of the thread context's variable, under glibc, without stopping it. */
#pragma once

#include "record/runtime/script_walk.h"

/* Its address, or 0 if the thread has none yet. The walk's remote must have begun. */
uint64_t otel_find_variable(struct script_walk *walk);
