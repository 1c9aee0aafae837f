/*
 * Works out how long a thread has waited, and which stack is to bear that. Looks go in and charges
 * come out: nothing here reads a clock or touches the target.
 *
 * The scheduler counts the time that a thread runs and the time that it queues for a CPU. It does
 * not count the time that it is blocked, so that is what remains. At every look:
 *
 *     elapsed = cpu + queued + held + blocked + uncharged
 *
 * `blocked` has been charged already. `held` is time in which the thread wanted to run and the
 * scheduler's clocks stood still: a ptrace stop, or the hypervisor taking the CPU. It is charged as
 * runnable, like `queued`. `uncharged` grows with every wait, also with those too short to be seen.
 * It is exact only while the thread is blocked, so it is charged then, all of it to the stack that
 * the thread is blocked in. Looks come at random times, so each place gets its fair share.
 *
 * Time that the hypervisor takes also shows as `uncharged`. To tell it from blocking, the ledger
 * keeps an upper bound: the time between looks at which the thread was blocked, or between which it
 * left its CPU. What exceeds the bound is `held`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "record/poll/look.h"

struct wait_ledger {
    uint64_t period; /* the usual time between looks */
    uint64_t opened_at;
    struct thread_clocks opening;
    uint64_t held, held_at_last_look;
    uint64_t blocked, runnable; /* charged so far */
    uint64_t blocked_bound;     /* the most of `uncharged` that can be blocking */
    uint64_t balanced_at;       /* when `uncharged` was last brought to zero */

    /* The wait that was last charged with its stack. */
    bool in_wait;
    uint64_t wait_slices; /* the thread's count of them, which stays while that wait lasts */
    uint64_t unsent;      /* more of it, which is saved up to keep the recording small */
};

enum charge_kind {
    CHARGE_NEW_WAIT,  /* blocked, at the stack of this look */
    CHARGE_SAME_WAIT, /* blocked, at the stack of the last new wait */
    CHARGE_UNPLACED,  /* blocked, at no known place */
    CHARGE_RUNNABLE,  /* at the stack of the thread's last sample */
};

/* In the order in which they are to be sent. Only a new wait's length may be 0. */
struct wait_charges {
    size_t count;
    struct wait_charge {
        enum charge_kind kind;
        uint64_t length;
    } items[5];
};

struct wait_ledger ledger_open(uint64_t time, struct thread_clocks clocks, uint64_t period);

/* Whether the look found the thread in a wait that has no stack yet. */
bool ledger_wants_stack(const struct wait_ledger *ledger, const struct look *look);

/*
 * Takes in a look that found the thread running or blocked. `before` has the time and state of the
 * last look, and the clocks as last read. `has_stack` says that the stack which the ledger wanted
 * has been read, and that the thread has not run since the look.
 */
struct wait_charges ledger_charge(struct wait_ledger *ledger, const struct look *before,
                                  const struct look *look, bool has_stack);

/* sprof has kept the thread stopped for so long. */
static inline void ledger_add_hold(struct wait_ledger *ledger, uint64_t length)
{
    ledger->held += length;
}

/* A new wait's charge could not be sent, so the next look must read its stack again. */
static inline void ledger_forget_wait(struct wait_ledger *ledger)
{
    ledger->in_wait = false;
}

/* For a thread that has gone: its wait lasted so much longer. False if it was in none. */
bool ledger_extend_wait(struct wait_ledger *ledger, uint64_t length);

/* Gives up what has been saved. The ledger must be opened again before the next look. */
struct wait_charges ledger_close(struct wait_ledger *ledger, const struct thread_clocks *clocks);
