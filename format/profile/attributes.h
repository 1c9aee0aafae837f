/* The keys and values that a profile's samples bear, interned as sets. Set 0 is the empty one. */
#pragma once

#include "format/profile/profile.h"

typedef VEC(struct profile_attribute) profile_attribute_vec;

/* Finds the set, or adds it. The order of the items does not matter, and this sorts them. */
uint32_t profile_attribute_set(struct profile *profile, profile_attribute_vec *items);

/* The same for a set that came with an event. */
uint32_t profile_take_attributes(struct profile *profile, const struct attribute_set *set);

static inline uint32_t profile_attributes_of(const struct profile *profile, size_t sample)
{
    return sample < profile->sample_attributes.count ? profile->sample_attributes.items[sample] : 0;
}

static inline size_t profile_attribute_count(const struct profile *profile, uint32_t set)
{
    return profile->attribute_sets.items[set].count;
}

static inline struct profile_attribute profile_attribute_at(const struct profile *profile,
                                                            uint32_t set, size_t index)
{
    return profile->attributes.items[profile->attribute_sets.items[set].first + index];
}

/* The first of the set that has the key, or NULL. It moves when a set is added. */
const struct profile_attribute *profile_find_attribute(const struct profile *profile, uint32_t set,
                                                       const char *key);

/* For how many suspended tasks a sample with this set stands; 0 if it is a thread's own. */
uint64_t profile_suspended_tasks(const struct profile *profile, uint32_t set);
