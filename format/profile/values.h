/* A profile's columns of costs. Code finds one by its role, and never by its position. */
#pragma once

#include "format/profile/profile.h"

#define NO_VALUE SIZE_MAX

/* There must be room for it, and no samples yet. Returns its index. */
size_t profile_add_value_type(struct profile *profile, const char *name, const char *unit,
                              enum value_role role);

/* What a value is if only its name tells, as in most files. */
struct value_type profile_usual_value_type(const struct profile *profile, size_t value);
void profile_assume_usual_values(struct profile *profile);

/* The first that has the role, or NO_VALUE. */
static inline size_t profile_value_with_role(const struct profile *profile, enum value_role role)
{
    for (size_t i = 0; i < profile->value_count; i++)
        if (profile->value_types[i].role == role)
            return i;
    return NO_VALUE;
}

/* CPU time, or else the event that was sampled in its place, or NO_VALUE. */
size_t profile_sampled_value(const struct profile *profile);

/* The count of sampling periods. Where there is none, the first value stands in for it. */
size_t profile_count_value(const struct profile *profile);

static inline bool profile_has_waits(const struct profile *profile)
{
    return profile_value_with_role(profile, VALUE_WAIT) != NO_VALUE;
}

static inline bool profile_has_heap(const struct profile *profile)
{
    return profile_value_with_role(profile, VALUE_ALLOCATED) != NO_VALUE;
}

static inline bool profile_value_is_of_heap(const struct profile *profile, size_t value)
{
    return profile->value_types[value].role >= VALUE_ALLOCATIONS &&
           profile->value_types[value].role <= VALUE_MAPPED;
}

/* Call it once the values are known, and before any sample is added. */
static inline void profile_settle_timing(struct profile *profile)
{
    if (!(profile->times_waits && profile_has_waits(profile)) && !profile_has_heap(profile))
        return;
    profile->timed = true;
    profile->merges_threads = false;
}

/* Whether its samples can be held against the CPU time that the target used. */
static inline bool profile_times_cpu(const struct profile *profile)
{
    return profile_knows_quality(profile) &&
           profile_value_with_role(profile, VALUE_CPU) != NO_VALUE;
}

static inline bool profile_value_has_waits(const struct profile *profile, size_t value)
{
    return profile->value_types[value].role == VALUE_WAIT ||
           profile->value_types[value].role == VALUE_WALL;
}

/* How long a sample had waited by its time, or 0 if it is no wait. */
static inline int64_t profile_wait_of(const struct profile *profile, size_t sample)
{
    const size_t wait = profile_value_with_role(profile, VALUE_WAIT);
    return wait == NO_VALUE ? 0 : MAX(profile_values(profile, sample)[wait], 0);
}

/* Another value must remain. */
void profile_drop_value(struct profile *profile, size_t value);

/* Leaves `value` alone if there is none of that name. */
bool profile_find_value(const struct profile *profile, const char *name, size_t *value);

int64_t profile_total(const struct profile *profile, size_t value);
bool profile_value_is_time(const struct profile *profile, size_t value);

/* How many of a value make one of its unit: 1, or a million for counts that have fractions. */
int64_t profile_value_scale(const struct profile *profile, size_t value);

/* Makes a profile of wall time one of CPU time, and leaves any other as it is. */
void profile_drop_waiting(struct profile *profile);

/* Turns whole counts into millionths. */
#define FINE_SCALE 1000000
void profile_refine_value(struct profile *profile, size_t value);

/* How much of a value one sampling period is, on average. 1 if it is not measured in periods. */
int64_t profile_period_of(const struct profile *profile, size_t value);
