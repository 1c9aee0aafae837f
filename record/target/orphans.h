/*
 * Reaps the orphans that fall to sprof: under the ptrace sampler, or as a container's first
 * process. It has a thread of its own, since they end whether or not anything is being sampled.
 */
#pragma once

#include <sys/types.h>

struct orphan_reaper;

/* `command` is left for its owner to reap. NULL if sprof gets no orphans. */
struct orphan_reaper *orphan_reaper_create(pid_t command);
void orphan_reaper_destroy(struct orphan_reaper *reaper);
