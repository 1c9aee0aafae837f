/*
 * How a profile's processes are related. Its table has an entry for each program that a process
 * ran, and for each cgroup that it ran that in. Those with one pid and one birth are one life.
 */
#pragma once

#include "format/profile/profile.h"

/* Finds the entry that describes the same run of a program and adds what is news, or adds one. */
uint32_t profile_process(struct profile *profile, struct profile_process process);

/* The arrays are by entry. A life is known by its first entry. */
struct lineage {
    uint32_t *life;
    uint32_t *parent; /* a life, or 0 if the profile lacks it. A damaged file may have cycles. */
};

void lineage_init(struct lineage *lineage, const struct profile *profile);
void lineage_deinit(struct lineage *lineage);
#define AUTO_LINEAGE CLEANUP(lineage_deinit)

/* `is_marked` is by entry. Marks the rest of each life that has a mark, and all its ancestors. */
void processes_mark_ancestors(const struct profile *profile, bool *is_marked);

/* A process's time as samples give theirs: negative if it was before the profile began. */
static inline int64_t process_time_since_start(const struct profile *profile, uint64_t time)
{
    return (int64_t)(time - profile->origin.unix_time);
}
