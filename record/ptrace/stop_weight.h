/*
 * Decides what a ptrace stop stands for. Nothing here reads a clock or touches the target.
 *
 * Looks come at random times, so the stops of threads that were on a CPU at the look are a fair
 * sample of CPU time. A thread that was in the queue is not: it was just woken, or the scheduler
 * chose the place, and prefers system calls. Such a stop counts only where fair ones are too rare,
 * and in a system call for no more than the kernel's own count of its time there allows.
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

struct stop_facts {
    bool was_on_cpu; /* until the look, or until sprof took its CPU for the look */
    bool was_woken;  /* it has not been back in its own code since a wait */
    bool is_in_syscall;
    uint64_t delay; /* for which it kept the CPU that sprof wanted for the look */
    uint64_t since_look, since_blocked; /* from the look before; from the last that found it so */
    uint64_t since_sample;              /* in CPU time */
    uint64_t uncharged_in_kernel;       /* needed only where stop_may_be_favoured */
    int64_t uncharged;                  /* its CPU time less the weight of its samples */
};

struct stop_weight {
    bool counts;
    uint64_t weight;
    uint64_t doubtful; /* CPU time that this or a later stop may bear for another place */
};

bool stop_may_be_favoured(const struct stop_facts *facts, uint64_t period);

struct stop_weight weigh_stop(const struct stop_facts *facts, uint64_t period);
