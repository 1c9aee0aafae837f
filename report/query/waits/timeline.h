/* What each thread of a timed profile did when, and whom it waited for. */
#pragma once

#include "format/base/clock.h"
#include "format/base/idmap.h"
#include "format/profile/attributes.h"

/* How far apart the ends of waits and of processes, or births, may be seen and still be at once. */
#define SAME_MOMENT (10 * MILLISECOND)

/* A sample and its time, since the start. That is shorter than its value if there was no room. */
struct span {
    uint64_t start, end;
    uint64_t moment; /* the sample's own time, which is no earlier */
    size_t sample;
};

/* One thread through all the programs that it ran; or the tasks that waited beside it. */
struct life {
    uint32_t tid, thread;   /* the last of its threads in the profile */
    VEC(struct span) spans; /* sorted; a thread's are disjoint too */
    uint64_t birth, death;  /* of its process; the second is UINT64_MAX if it did not end */
    uint32_t pid, parent_pid;
    bool has_siblings; /* set on a main thread */
    bool is_of_tasks;
    uint32_t tasks; /* the index of that life, if a thread has one; or 0 */
};

/* What a set of attributes says of a wait. */
struct awaited {
    uint32_t thing, kernel_stack; /* strings; 0 if they are not known */
    uint32_t tid, pid, waker;
    uint64_t task_count; /* 0 for a wait of a thread */
    bool is_lock, is_inferred;
    bool may_be_child; /* the end of a child may be what ended it */
};

struct awaited awaited_in_set(const struct profile *profile, uint32_t set);

struct timeline {
    const struct profile *profile;
    size_t wall;
    VEC(struct life) lives;
    struct idmap by_tid; /* the number of the last, from 1 */
    uint32_t *life_of_thread;
    struct awaited *by_set;
    VEC(struct child_end {
        uint64_t time;
        uint32_t life;
    }) child_ends; /* sorted */
};

/* The profile must be timed and have waits. It may gain stacks and strings meanwhile. */
void timeline_init(struct timeline *timeline, const struct profile *profile);
void timeline_deinit(struct timeline *timeline);

static inline const struct life *timeline_life_of(const struct timeline *timeline, size_t sample)
{
    const struct profile *profile = timeline->profile;
    const struct life *life =
        &timeline->lives.items[timeline->life_of_thread[profile->samples.items[sample].thread]];
    return timeline->by_set[profile_attributes_of(profile, sample)].task_count
               ? &timeline->lives.items[life->tasks]
               : life;
}

struct awaited timeline_awaited(const struct timeline *timeline, size_t sample);

/* The index of the first span that ends after the time. */
size_t life_span_after(const struct life *life, uint64_t time);

/* The thread that the span waited for, or NULL if it is no wait or that is not known. */
const struct life *timeline_waited_for(const struct timeline *timeline, const struct life *life,
                                       const struct span *span);

/* The last that had the ID, or NULL. */
const struct life *timeline_thread(const struct timeline *timeline, uint32_t tid);
