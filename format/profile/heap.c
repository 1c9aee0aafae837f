#include "format/profile/heap.h"

#include "format/event/source.h"

static const struct {
    const char *name, *name_in_pprof, *unit;
    bool is_level;
} types[VALUE_ROLE_COUNT] = {
    [VALUE_ALLOCATIONS] = {"allocations", "alloc_objects", UNIT_OF_EVENTS, false},
    [VALUE_ALLOCATED] = {"allocated", "alloc_space", UNIT_OF_SIZE, false},
    [VALUE_LIVE_BLOCKS] = {"blocks", "inuse_objects", UNIT_OF_EVENTS, true},
    [VALUE_LIVE] = {"live", "inuse_space", UNIT_OF_SIZE, true},
    [VALUE_PEAK] = {"peak", NULL, UNIT_OF_SIZE, true},
    [VALUE_MAPPED] = {"mapped", NULL, UNIT_OF_SIZE, false},
};

void profile_add_heap_values(struct profile *profile)
{
    for (enum value_role role = VALUE_ALLOCATIONS; role <= VALUE_MAPPED; role++) {
        const size_t value =
            profile_add_value_type(profile, types[role].name, types[role].unit, role);
        profile->value_types[value].is_level = types[role].is_level;
    }
}

const char *heap_name_in_pprof(enum value_role role)
{
    return types[role].name_in_pprof;
}

bool profile_find_heap_value(const struct profile *profile, const char *name, size_t *value)
{
    for (enum value_role role = VALUE_ALLOCATIONS; role <= VALUE_LIVE; role++)
        if (strcmp(name, types[role].name) == 0 || strcmp(name, types[role].name_in_pprof) == 0)
            return profile_find_value(profile, types[role].name, value) ||
                   profile_find_value(profile, types[role].name_in_pprof, value);
    return false;
}

void profile_set_block(struct profile *profile, struct profile_block block)
{
    if (!block.bytes || !profile->timed)
        return;
    VEC_EXTEND_TO(&profile->blocks, profile->samples.count);
    VEC_LAST(&profile->blocks) = block;
}

uint64_t profile_time_of_peak(const struct profile *profile, const bool *thread_counts,
                              uint64_t from, uint64_t to)
{
    AUTO_VEC VEC(struct change {
        uint64_t time;
        int64_t bytes;
    }) changes = {0};
    for (size_t i = 0; i < profile->blocks.count; i++) {
        const struct profile_sample sample = profile_sample_at(profile, i);
        const struct profile_block *block = &profile->blocks.items[i];
        const uint64_t start = MAX(sample.time, from);
        if (start >= MIN(block->end, to) || (thread_counts && !thread_counts[sample.thread]))
            continue;
        VEC_PUSH(&changes, {start, block->bytes});
        VEC_PUSH(&changes, {block->end, value_subtract(0, block->bytes)});
    }
    VEC_SORT_BY(&changes, time);
    uint64_t time = from;
    int64_t level = 0, highest = 0;
    VEC_FOR (change, &changes) {
        level = value_add(level, change->bytes);
        if (level > highest && change < &VEC_LAST(&changes) && change[1].time > change->time) {
            highest = level;
            time = change->time;
        }
    }
    return time;
}

void profile_settle_peak(struct profile *profile)
{
    const size_t peak = profile_value_with_role(profile, VALUE_PEAK);
    if (peak == NO_VALUE)
        return;
    const uint64_t time = profile_time_of_peak(profile, NULL, 0, UINT64_MAX);
    for (size_t i = 0; i < profile->blocks.count; i++)
        profile->values.items[i * profile->value_count + peak] =
            profile_is_live_at(profile, i, time) ? profile->blocks.items[i].bytes : 0;
}

void profile_keep_heap_as_go(struct profile *profile)
{
    for (size_t i = profile->value_count; i-- > 0;)
        if (!heap_name_in_pprof(profile->value_types[i].role))
            profile_drop_value(profile, i);
    profile->default_value = profile->value_count - 1;
    profile->period_type = (struct value_type){.name = profile_string(profile, "space"),
                                               .unit = profile_string(profile, UNIT_OF_SIZE)};
    profile->period = profile->value_types[profile->default_value].period;
}

void profile_drop_heap(struct profile *profile)
{
    if (!profile_has_heap(profile) || profile_sampled_value(profile) == NO_VALUE)
        return;
    const bool was_default = profile_value_is_of_heap(profile, profile->default_value);
    for (size_t i = profile->value_count; i-- > 0;)
        if (profile_value_is_of_heap(profile, i))
            profile_drop_value(profile, i);
    VEC_FREE(&profile->blocks);
    profile->default_value = was_default ? profile_sampled_value(profile) : profile->default_value;
}
