/*
 * Merging values that are levels. Two readings of one process's level must not be added: the later
 * one stands. Those of different processes add up, as do those whose process is not known.
 */
#pragma once

#include "format/profile/profile.h"

/*
 * Call it before the samples of `from` are added to `to`. Zeroes the levels in `to` that `from`
 * supersedes, and puts in `stale` the pids whose levels in `from` are to be left out.
 */
void levels_settle(struct profile *to, const struct profile *from, struct idmap *stale);

static inline uint32_t pid_of_sample(const struct profile *profile, size_t sample)
{
    const struct profile_thread *thread =
        &profile->threads.items[profile->samples.items[sample].thread];
    return profile->processes.items[thread->process].pid;
}
