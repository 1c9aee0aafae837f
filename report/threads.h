/* The threads that are alive at the resolver's point in a recording. A zeroed table is empty. */
#pragma once

#include "format/event.h"
#include "format/profile.h"

struct live_thread {
    uint32_t id;  /* in the profile */
    bool in_exec; /* its registers may still be those of the program before */
    u32_vec path; /* its last stack and each one's parent, from the root down */
};

struct live_threads {
    struct idmap by_tid;
    struct idmap processes; /* the profile's, by pid */
};

void live_threads_deinit(struct live_threads *threads);

/* Ignores the events that are not about threads. */
void live_threads_apply(struct live_threads *threads, struct profile *profile,
                        const struct event *event);

/* The event's thread, which is added if it is news. */
struct live_thread *live_thread_of(struct live_threads *threads, struct profile *profile,
                                   const struct event *event);

/* Interns a stack given from the root down. What it shares with the thread's last costs nothing. */
uint32_t live_thread_stack(struct live_thread *thread, struct profile *profile,
                           const u32_vec *locations);
