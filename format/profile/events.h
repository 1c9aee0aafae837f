/* The values that were sampled on a CPU: its clock, and any number of counted events. */
#pragma once

#include "format/profile/values.h"

static inline bool profile_value_is_event(const struct profile *profile, size_t value)
{
    return profile->value_types[value].role == VALUE_CPU ||
           profile->value_types[value].role == VALUE_EVENT;
}

/* Any but the first, which the profile's origin, period and count of periods are of. */
static inline bool profile_is_further_event(const struct profile *profile, size_t value)
{
    return profile_value_is_event(profile, value) && value != profile_sampled_value(profile);
}

bool profile_has_several_events(const struct profile *profile);

/* How the samples that a value comes from were taken. */
struct event_pace {
    const char *name;
    uint64_t frequency;
    int64_t period; /* 0 if it has a frequency */
};

struct event_pace profile_pace_of(const struct profile *profile, size_t value);

/* Finds a value by its name, or by one that can mean only it, as "cycles" may "cycles:u". */
bool profile_find_event(const struct profile *profile, const char *name, size_t *value);

/* Whether `name` means the event, which perf may call "cycles:u" or "cpu_core/cycles/". */
bool event_has_name(const char *event, const char *name);

/* How many samples a further event's total stands for. */
uint64_t profile_samples_of(const struct profile *profile, size_t value);

/* Takes a further event out of the samples and of the counted figures. */
void profile_drop_event(struct profile *profile, size_t value);

/* Both are NO_VALUE unless there are two that count on the same cores and in the same modes. */
struct ipc_values {
    size_t instructions, cycles;
};

struct ipc_values profile_ipc_values(const struct profile *profile);
