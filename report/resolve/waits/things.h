/* Says what a futex is, by the functions that wait on it, and names it. */
#pragma once

#include "format/base/idmap.h"
#include "format/profile/profile.h"
#include "report/resolve/sites.h"

enum futex_kind {
    FUTEX_OF_UNKNOWN,
    FUTEX_OF_MUTEX,
    FUTEX_OF_OTHER_LOCK, /* which names no owner */
    FUTEX_OF_RWLOCK,
    FUTEX_OF_CONDITION,
    FUTEX_OF_SEMAPHORE,
    FUTEX_OF_BARRIER,
    FUTEX_OF_THREAD,
};

/* A thing that is in no variable, and so is named for a function once those have their names. */
struct nameless_thing {
    uint32_t placeholder; /* a string */
    enum futex_kind kind;
    size_t sample; /* the first that waited on it */
};

/* For one profile. Zero it to begin. */
struct wait_things {
    struct idmap kinds; /* by site: one more than the kind that its function tells of */
    struct idmap names; /* by process, address and kind */
    struct idmap sets;  /* by the recorded set, process and kind */
    VEC(struct nameless_thing) nameless;
};

void wait_things_deinit(struct wait_things *things);

enum futex_kind wait_things_kind(struct wait_things *things, const struct walk *walk);

/* The set for the wait's sample that is added next. The sites' maps must be its process's. */
uint32_t wait_things_set(struct wait_things *things, struct sites *sites, const struct event *wait,
                         enum futex_kind kind);

/* For the blocked sample that was added last. A wait's last part tells its waker to the others. */
void wait_parts_add(u32_vec *parts, struct profile *profile, const struct event *wait);

/* Call it when the functions have their names. */
void wait_things_finish(struct wait_things *things, struct profile *profile);
