/*
 * Finds what a blocked thread waits on, and for whom, from the arguments of its system call. It
 * wakes nothing. Whatever is dear to look up gets a small part of the time, and is left unknown
 * beyond that.
 */
#pragma once

#include "record/poll/causes/channels.h"
#include "record/poll/watched.h"

struct runtimes;

/* For the poller's thread. Zero it, and set the first three. */
struct cause_finder {
    const struct idmap *threads; /* by tid: all that are watched */
    struct runtimes *runtimes;
    bool reads_kernel_stacks;
    struct channels channels;
    struct buf lock_table;
    uint64_t next_lock_reading;
};

void cause_finder_deinit(struct cause_finder *finder);

/* All but the kernel's stack. */
void wait_cause_find(struct cause_finder *finder, struct watched_thread *thread,
                     const struct blocked_at *at, struct wait_cause *cause);

/* Stops trying once it is denied, as it is to all but root. */
void wait_cause_add_kernel_stack(struct cause_finder *finder, uint32_t tid,
                                 struct wait_cause *cause);

/* For the files of this folder. */
void futex_cause_find(struct cause_finder *finder, struct watched_thread *thread,
                      const uint64_t arguments[6], struct wait_cause *cause);
