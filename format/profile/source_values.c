#include "format/profile/source_values.h"

#include "format/profile/events.h"
#include "format/profile/heap.h"

_Static_assert(MAX_SOURCES + 2 <= MAX_VALUE_TYPES,
               "each source has a value, beside samples and wall");

/* An event may be given twice, and a value is chosen by its name. For the caller to free. */
static char *unused_name(const struct profile *profile, const char *wanted)
{
    char *name = xstrdup(wanted);
    for (size_t number = 2, found; profile_find_value(profile, name, &found); number++) {
        free(name);
        name = xasprintf("%s#%zu", wanted, number);
    }
    return name;
}

static size_t add_own_value(struct profile *profile, const struct source *source)
{
    if (source->kind == SOURCE_WAITS) {
        const size_t known = profile_value_with_role(profile, VALUE_WAIT);
        return known != NO_VALUE
                   ? known
                   : profile_add_value_type(profile, "wait", UNIT_OF_TIME, VALUE_WAIT);
    }
    const bool is_first = profile_sampled_value(profile) == NO_VALUE;
    if (is_first && source->kind == SOURCE_CLOCK)
        return profile_add_value_type(profile, "cpu", UNIT_OF_TIME, VALUE_CPU);
    AUTO_FREE char *name = unused_name(profile, source->name);
    const size_t value = profile_add_value_type(profile, name, source->unit, VALUE_EVENT);
    if (!is_first) {
        profile->value_types[value].period = (int64_t)source->period;
        profile->value_types[value].frequency = source->frequency;
    }
    return value;
}

/* Both of the heap's sources share its values. False if there is no room for them. */
static bool add_heap_columns(struct profile *profile, const struct source_list *sources,
                             size_t index, struct source_columns *columns)
{
    const size_t still_needed = sources->count - index; /* by the others, and wall time */
    if (!profile_has_heap(profile) &&
        profile->value_count + HEAP_VALUE_COUNT + still_needed <= MAX_VALUE_TYPES)
        profile_add_heap_values(profile);
    const bool is_heap = sources->items[index].kind == SOURCE_HEAP;
    *columns = (struct source_columns){
        .is_known = profile_has_heap(profile),
        .is_memory = true,
        .own = profile_value_with_role(profile, is_heap ? VALUE_ALLOCATED : VALUE_MAPPED)};
    return columns->is_known;
}

static void note_unknown(struct profile *profile, const struct source *source)
{
    AUTO_FREE char *note = xasprintf("the samples of '%.60s' were left out, as this sprof does not "
                                     "know that kind of source: upgrade sprof",
                                     source->name);
    profile_add_note(profile, note);
}

struct source_values profile_add_sources(struct profile *profile, const struct source_list *sources)
{
    struct source_values values = {
        .periods = profile_add_value_type(profile, "samples", UNIT_OF_EVENTS, VALUE_PERIODS),
        .count = sources->count};
    size_t wall = NO_VALUE;
    for (size_t i = 0; i < sources->count; i++) {
        const struct source *source = &sources->items[i];
        struct source_columns *columns = &values.by_source[i];
        const bool is_memory = source->kind == SOURCE_HEAP || source->kind == SOURCE_MAPPINGS;
        if (is_memory ? !add_heap_columns(profile, sources, i, columns)
                      : source->kind == SOURCE_UNKNOWN)
            note_unknown(profile, source);
        if (is_memory || source->kind == SOURCE_UNKNOWN)
            continue;
        *columns = (struct source_columns){.is_known = true,
                                           .is_waits = source->kind == SOURCE_WAITS,
                                           .is_counter = source->kind == SOURCE_COUNTER,
                                           .period = source->period,
                                           .own = add_own_value(profile, source)};
        if (columns->is_waits && wall == NO_VALUE)
            wall = profile_add_value_type(profile, "wall", UNIT_OF_TIME, VALUE_WALL);
        if (columns->own == profile_sampled_value(profile))
            profile->period = (int64_t)source->period;
    }
    const size_t sampled = profile_sampled_value(profile),
                 cpu = profile_value_with_role(profile, VALUE_CPU);
    for (struct source_columns *each = values.by_source; each < values.by_source + sources->count;
         each++) {
        each->wall = each->is_waits || each->own == cpu ? wall : NO_VALUE;
        each->is_further = !each->is_waits && each->own != sampled;
    }
    /* This tells it from a mean, which the profile's own period may be. */
    if (profile_has_several_events(profile) && !sources->items[0].frequency)
        profile->value_types[sampled].period = profile->period;
    profile->default_value = wall != NO_VALUE      ? wall
                             : sampled != NO_VALUE ? sampled
                                                   : values.periods;
    profile->period_type = profile->value_types[profile->default_value];
    if (profile_has_heap(profile))
        profile->default_value = profile_value_with_role(profile, VALUE_PEAK);
    return values;
}
