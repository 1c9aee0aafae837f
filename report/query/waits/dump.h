/* What every thread and task is doing at one moment, and which threads wait for each other. */
#pragma once

#include "report/query/waits/timeline.h"

/* What the kernel says of a thread. */
struct thread_report {
    uint32_t pid, tid;
    char state;       /* as ps shows it */
    bool stood_still; /* it did not run from before the first sample until after the last */
};
typedef VEC(struct thread_report) thread_report_vec;

struct dumped {
    struct thread_report report; /* for tasks, with the thread that is to run them */
    uint32_t name;               /* a string */
    uint32_t stack;              /* without its last marker; 0 if it was not seen */
    const char *state;
    struct awaited awaited;
    const struct dumped *holder; /* the thread that it waits for, or NULL */
};

struct dump {
    const struct profile *profile;
    VEC(struct dumped) threads, tasks;    /* tasks with the most of their kind first */
    VEC(const struct dumped *) deadlocks; /* one thread of each cycle, which `holder` leads round */
};

/* The profile has at most one sample of each thread's own. It gains strings. */
void dump_init(struct dump *dump, struct profile *profile, const thread_report_vec *threads);
void dump_deinit(struct dump *dump);

struct dumped_frame {
    struct profile_frame frame;
    size_t variable_count; /* they follow it in the list */
};
typedef VEC(struct dumped_frame) dumped_frame_vec;

/* Appends the frames of a stack, innermost first. */
void dump_list_frames(const struct profile *profile, uint32_t stack, dumped_frame_vec *frames);
