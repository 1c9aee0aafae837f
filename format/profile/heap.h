/*
 * A profile of the heap. Each sampled block has a sample at the time of its allocation, and a
 * `struct profile_block` that says how long it lasted. The levels follow from those for any moment.
 */
#pragma once

#include "format/profile/values.h"

#define HEAP_VALUE_COUNT (VALUE_MAPPED - VALUE_ALLOCATIONS + 1)

/* There must be room for them. */
void profile_add_heap_values(struct profile *profile);

/* What Go's profiles call a value with that role, or NULL. */
const char *heap_name_in_pprof(enum value_role role);

/* Finds a value by the name that either sprof or Go has for it. */
bool profile_find_heap_value(const struct profile *profile, const char *name, size_t *value);

static inline struct profile_block profile_block_of(const struct profile *profile, size_t sample)
{
    return sample < profile->blocks.count ? profile->blocks.items[sample]
                                          : (struct profile_block){0};
}

/* Of the sample that was added last. */
void profile_set_block(struct profile *profile, struct profile_block block);

static inline bool profile_is_live_at(const struct profile *profile, size_t sample, uint64_t time)
{
    return profile_time_of(profile, sample) <= time && time < profile_block_of(profile, sample).end;
}

/* When the most was live in that stretch. `thread_counts` is by thread, or NULL for all. */
uint64_t profile_time_of_peak(const struct profile *profile, const bool *thread_counts,
                              uint64_t from, uint64_t to);

/* Works out the value `peak` anew, as after profiles have been merged. */
void profile_settle_peak(struct profile *profile);

/* Leaves either just the four values that Go's heap profiles have, or none of the heap's. */
void profile_keep_heap_as_go(struct profile *profile);
void profile_drop_heap(struct profile *profile);
