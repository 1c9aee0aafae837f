/* A profile's samples by thread, for formats that list each thread's in time order. */
#pragma once

#include "format/profile/profile.h"

/* Indexes of samples, by thread and then by time. Those without the default value are left out. */
void timeline_order(const struct profile *profile, u32_vec *order);

/* Where the samples end that have the thread of the one at `first`. */
size_t timeline_thread_end(const struct profile *profile, const u32_vec *order, size_t first);
