/*
 * Decides what a ptrace stop stands for. Nothing here reads a clock or touches the target.
 *
 * Looks come at random times, so the stops of threads that were on a CPU at the look are a fair
 * sample of CPU time. A thread that was in the queue is not: it was just woken, or the scheduler
 * chose the place, and prefers system calls. Such a stop counts only where fair ones are too rare,
 * and in a system call for no more than the kernel's own count of its time there allows.
 *
 * A request to stop is visible at once, but its interrupt takes microseconds to reach another CPU,
 * and a thread that makes a system call meanwhile stops there. So fair stops in system calls count
 * only as far as the kernel's own count bears them out. Beyond that their time is doubtful, and
 * goes to the next stops, unless those in the thread's own code are too rare to be near.
 *
 * A thread that keeps the CPU from sprof runs unseen meanwhile. The scheduler allows that most of
 * all after a wait, so for a thread that blocks, that time is doubtful.
 *
 * A fair stop stands for the time since the look before, and the thread's CPU clock corrects that
 * little by little. All the CPU time since the last sample would do only for a thread that never
 * blocks: after a wait, it favours the code that runs last.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/clock.h"

/* The CPU time after which the kernel's count is to be read again. */
#define KERNEL_TIME_LIFE (5 * MILLISECOND)

/* A thread's time in the kernel, since it was first stopped in a system call. */
struct kernel_time {
    uint64_t counted; /* by the kernel, which samples it at each tick */
    uint64_t charged; /* to stops */
};

struct stop_facts {
    bool was_on_cpu; /* until the look, or until sprof took its CPU for the look */
    bool was_woken;  /* it has not been back in its own code since a wait */
    bool is_in_syscall;
    uint64_t delay; /* for which it kept the CPU that sprof wanted for the look */
    uint64_t since_look, since_blocked; /* from the look before; from the last that found it so */
    uint64_t since_sample;              /* in CPU time */
    uint64_t since_user_sample;         /* likewise, since one outside a system call */
    struct kernel_time in_kernel;       /* must be fresh where stop_may_be_favoured */
    int64_t uncharged;                  /* its CPU time less the weight of its samples */
};

struct stop_weight {
    bool counts;
    uint64_t weight;
    uint64_t doubtful;        /* CPU time that this or a later stop may bear for another place */
    bool exceeds_kernel_time; /* so the weight is not to be charged to that */
};

bool stop_may_be_favoured(const struct stop_facts *facts, uint64_t period);

struct stop_weight weigh_stop(const struct stop_facts *facts, uint64_t period);
