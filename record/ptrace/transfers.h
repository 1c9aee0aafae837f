/*
 * Keeps ptrace from cutting long transfers short. A blocking call that has moved part of its bytes
 * returns that count when its thread is stopped, and nothing shows from outside whether a running
 * thread is in one. So a thread that is seen in such a call is spared: it is not stopped until it
 * has used some CPU time without being seen in another. Each cut lengthens that time, so a thread
 * suffers only a few in its life.
 */
#pragma once

#include "record/host/host.h"

/* Zeroed for a thread that has been seen in none. */
struct transfer_guard {
    uint64_t spared_until; /* on the thread's CPU clock */
    unsigned cuts;
};

/* The thread is blocked in this call, and has used `cpu_time`. */
void transfer_guard_see_wait(struct transfer_guard *guard, uint32_t tid, int64_t syscall,
                             const uint64_t arguments[6], uint64_t cpu_time);

/* Returns whether the stop has cut a call short. */
bool transfer_guard_see_stop(struct transfer_guard *guard, uint32_t tid,
                             const struct stopped_thread *stopped, uint64_t cpu_time);
