#include "report/query/levels.h"

#include "format/profile/values.h"

static size_t first_level(const struct profile *profile)
{
    for (size_t i = 0; i < profile->value_count; i++)
        if (profile->value_types[i].is_level)
            return i;
    return NO_VALUE;
}

/* A profile's levels are as of its end. It is never 0. */
static uint64_t time_of_reading(const struct profile *profile, uint32_t pid)
{
    const uint64_t merged = idmap_get(&profile->level_times, pid);
    const uint64_t end = profile->origin.unix_time + profile->quality.figures[QUALITY_WALL_TIME];
    return merged ? merged : MAX(end, UINT64_C(1));
}

static void zero_levels(struct profile *profile, const struct idmap *pids)
{
    for (size_t i = 0; i < profile->samples.count && pids->count; i++) {
        if (!idmap_get(pids, pid_of_sample(profile, i)))
            continue;
        for (size_t value = 0; value < profile->value_count; value++)
            if (profile->value_types[value].is_level)
                profile->values.items[i * profile->value_count + value] = 0;
    }
}

static void note_addition(struct profile *profile, size_t level)
{
    AUTO_FREE char *note = xasprintf("%s is a level, and the files do not say whose: they were "
                                     "added up as if each were of another process",
                                     profile_text(profile, profile->value_types[level].name));
    profile_add_note(profile, note);
}

void levels_settle(struct profile *to, const struct profile *from, struct idmap *stale)
{
    const size_t level = first_level(to);
    if (level == NO_VALUE)
        return;
    CLEANUP(idmap_deinit) struct idmap superseded = {0};
    for (size_t i = 1; i < from->processes.count; i++) {
        const uint32_t pid = from->processes.items[i].pid;
        const uint64_t known = idmap_get(&to->level_times, pid), time = time_of_reading(from, pid);
        if (!pid) {
            if (to->samples.count)
                note_addition(to, level);
        } else if (time < known) {
            idmap_put(stale, pid, true);
        } else {
            idmap_put(&superseded, pid, true);
            idmap_put(&to->level_times, pid, time);
        }
    }
    zero_levels(to, &superseded);
}
