/* A thread that the poller watches. Only the poller's own thread touches one. */
#pragma once

#include "record/poll/probe.h"

/* How a thread's time has been charged so far, under --wall. */
struct wait_ledger {
    uint64_t since; /* when the books were opened */
    struct thread_clocks opening;
    uint64_t blocked, queued;  /* charged since then */
    uint64_t held;             /* kept from running in ways that the clocks miss, as by sprof */
    uint64_t settled;          /* when blocked time was last taken */
    uint64_t may_have_blocked; /* the time since the last charge in which it could have */
    uint64_t held_at_last_look;
    bool in_wait; /* it is still in the wait of its last blocked sample */
    uint64_t wait_slices;
    uint64_t unsent; /* more of that wait */
};

struct watched_thread {
    uint32_t pid, tid;
    struct thread_probe probe;
    struct thread_clocks clocks; /* at the last look */
    enum thread_state state;
    uint64_t last_look;
    uint64_t last_activity;
    uint64_t charged_cpu; /* the value of `clocks.cpu` up to which samples account for it */
    struct wait_ledger waits;

    /* The ptrace sampler's. */
    uint64_t slices_at_rest; /* when it was last seen stopped or blocked */
    uint64_t sample_count;
    bool stops_promptly; /* it was on a CPU when it was last asked to */
    uint64_t name_hash;
    int64_t interrupted_syscall; /* that its last stop caught it in */
};
