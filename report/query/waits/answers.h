/* What the waiting in a profile comes to, in a few rows: on what, where, and for whom. */
#pragma once

#include "report/query/selection.h"

struct wait_answer {
    uint64_t time;
    uint32_t thing;      /* a string */
    size_t thing_length; /* of its start, which the others in the row share */
    bool has_several_things;
    uint32_t function; /* that waited */
    uint32_t caller;   /* of that, where the thing and the function tell little; or 0 */
    size_t thread_count;
    bool is_of_tasks;
    /* Of those that it waited for, the one that it waited for longest; 0 if there is none. */
    uint32_t holder, holder_function; /* a thread of the profile, and what that mostly ran */
    uint64_t holder_time, holder_function_time;
    bool is_held; /* and not at the other end */
};

struct wait_answers {
    VEC(struct wait_answer) rows; /* the longest first */
    u32_vec idle_tids;            /* whose waits for work are left out of them */
    size_t idle_threads;          /* of those, the selected ones */
    uint64_t idle_time;
};

/* Finds nothing unless the profile is timed and says what was waited on. */
void wait_answers_find(struct wait_answers *answers, const struct profile *profile,
                       const struct selection *selection);
