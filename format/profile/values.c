#include "format/profile/values.h"

#include "format/base/text.h"

#define FINE_UNIT "millionths"

size_t profile_add_value_type(struct profile *profile, const char *name, const char *unit,
                              enum value_role role)
{
    profile->value_types[profile->value_count] = (struct value_type){
        .name = profile_string(profile, name), .unit = profile_string(profile, unit), .role = role};
    return profile->value_count++;
}

static bool is_named(const struct profile *profile, size_t value, const char *name)
{
    return strcmp(profile_text(profile, profile->value_types[value].name), name) == 0;
}

/* "wait" and "wall" mean what sprof means by them only beside its other two values. */
static bool has_wall_names(const struct profile *profile)
{
    size_t found;
    return profile_find_value(profile, "samples", &found) &&
           profile_find_value(profile, "cpu", &found) &&
           profile_find_value(profile, "wait", &found) &&
           profile_find_value(profile, "wall", &found);
}

struct value_type profile_usual_value_type(const struct profile *profile, size_t value)
{
    /* Go's names, which other tools follow. */
    static const char *const levels[] = {"inuse_space", "inuse_objects", "goroutine", "peak"};
    struct value_type type = {.name = profile->value_types[value].name,
                              .unit = profile->value_types[value].unit};
    type.is_level = text_is_among(profile_text(profile, type.name), levels, ARRAY_SIZE(levels));
    if (is_named(profile, value, "samples"))
        type.role = VALUE_PERIODS;
    else if (is_named(profile, value, "cpu") && profile_value_is_time(profile, value))
        type.role = VALUE_CPU;
    else if (is_named(profile, value, "wait") && has_wall_names(profile))
        type.role = VALUE_WAIT;
    else if (is_named(profile, value, "wall") && has_wall_names(profile))
        type.role = VALUE_WALL;
    else if (type.name && type.name == profile->origin.event_name)
        type.role = VALUE_EVENT;
    return type;
}

void profile_assume_usual_values(struct profile *profile)
{
    for (size_t i = 0; i < profile->value_count; i++)
        profile->value_types[i] = profile_usual_value_type(profile, i);
}

size_t profile_sampled_value(const struct profile *profile)
{
    const size_t cpu = profile_value_with_role(profile, VALUE_CPU);
    return cpu != NO_VALUE ? cpu : profile_value_with_role(profile, VALUE_EVENT);
}

size_t profile_count_value(const struct profile *profile)
{
    const size_t periods = profile_value_with_role(profile, VALUE_PERIODS);
    return periods != NO_VALUE ? periods : 0;
}

bool profile_find_value(const struct profile *profile, const char *name, size_t *value)
{
    for (size_t i = 0; i < profile->value_count; i++) {
        if (strcmp(profile_text(profile, profile->value_types[i].name), name) == 0) {
            *value = i;
            return true;
        }
    }
    return false;
}

int64_t profile_total(const struct profile *profile, size_t value)
{
    int64_t total = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        total = value_add(total, profile_values(profile, i)[value]);
    return total;
}

bool profile_value_is_time(const struct profile *profile, size_t value)
{
    return strcmp(profile_text(profile, profile->value_types[value].unit), "nanoseconds") == 0;
}

int64_t profile_value_scale(const struct profile *profile, size_t value)
{
    return strcmp(profile_text(profile, profile->value_types[value].unit), FINE_UNIT) == 0
               ? FINE_SCALE
               : 1;
}

void profile_refine_value(struct profile *profile, size_t value)
{
    if (strcmp(profile_text(profile, profile->value_types[value].unit), "count") != 0)
        return;
    profile->value_types[value].unit = profile_string(profile, FINE_UNIT);
    for (size_t i = value; i < profile->values.count; i += profile->value_count)
        profile->values.items[i] = value_multiply(profile->values.items[i], FINE_SCALE);
}

void profile_drop_value(struct profile *profile, size_t value)
{
    size_t kept = 0;
    for (size_t i = 0; i < profile->values.count; i++)
        if (i % profile->value_count != value)
            profile->values.items[kept++] = profile->values.items[i];
    profile->values.count = kept;
    profile->value_count--;
    memmove(&profile->value_types[value], &profile->value_types[value + 1],
            (profile->value_count - value) * sizeof *profile->value_types);
    memmove(&profile->quality.events[value], &profile->quality.events[value + 1],
            (profile->value_count - value) * sizeof *profile->quality.events);
    if (profile->default_value >= value && profile->default_value > 0)
        profile->default_value--;
}

void profile_drop_waiting(struct profile *profile)
{
    if (!profile_has_waits(profile))
        return;
    const size_t periods = profile_count_value(profile);
    for (size_t i = 0; i < profile->samples.count; i++)
        if (profile_wait_of(profile, i))
            profile->values.items[i * profile->value_count + periods] = 0;
    for (size_t i = profile->value_count; i-- > 0 && profile->value_count > 1;)
        if (profile_value_has_waits(profile, i))
            profile_drop_value(profile, i);
    const size_t sampled = profile_sampled_value(profile);
    profile->default_value = sampled != NO_VALUE ? sampled : 0;
}

int64_t profile_period_of(const struct profile *profile, size_t value)
{
    if (profile_value_scale(profile, value) > 1)
        return FINE_SCALE;
    const struct value_type *type = &profile->value_types[value];
    if (type->period > 0)
        return type->period;
    const uint64_t *counted = profile->quality.events[value];
    if (value != profile_sampled_value(profile) && type->role == VALUE_EVENT &&
        counted[PER_EVENT_SAMPLES])
        return (int64_t)CLAMP(counted[PER_EVENT_SAMPLED] / counted[PER_EVENT_SAMPLES], UINT64_C(1),
                              (uint64_t)INT64_MAX);
    const bool in_periods =
        type->unit == profile->period_type.unit &&
        (profile_value_is_time(profile, value) || type->name == profile->period_type.name);
    return in_periods && profile->period > 0 ? profile->period : 1;
}
