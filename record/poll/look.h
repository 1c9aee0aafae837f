/* What one look at a thread shows. */
#pragma once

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

struct look {
    uint64_t time;
    struct thread_clocks clocks;
    enum thread_state state;
};
