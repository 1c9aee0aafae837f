/* What one look at a thread shows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Exact while the thread is off its CPU; otherwise `cpu` lags by up to a timer tick. */
struct thread_clocks {
    uint64_t cpu;
    uint64_t queued; /* time spent waiting for a CPU, counted when each wait ends */
    uint64_t slices; /* how often it has been given one */
};

enum thread_state {
    THREAD_GONE,
    THREAD_DENIED,
    THREAD_RUNNING, /* or waiting for a CPU */
    THREAD_BLOCKED,
};

/* Why a running thread is waiting for a CPU. Most looks do not find out. */
enum queueing {
    QUEUEING_UNSEEN,
    QUEUEING_WOKEN, /* it is still where it was blocked */
    QUEUEING_PREEMPTED,
};

struct look {
    uint64_t time;
    struct thread_clocks clocks;
    enum thread_state state;
    enum queueing queueing;
    uint64_t delay; /* not 0 if the scheduler chose its moment, perhaps by the target's */
    /* From switch records. */
    bool will_know_ends;
    uint64_t round_gap;    /* since the poller's last round */
    uint64_t most_blocked; /* since the last wait's first look; or 0 */
    uint64_t wait_age;     /* of the one that it is in; or 0 */
    uint64_t ended_wait;   /* the length of the wait that was last seen, if it is over; or 0 */
};
