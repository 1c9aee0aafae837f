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
 *
 * Where switch records tell a wait's length, its charge is held back until it ends. One that is too
 * long to be missed then gets just its length. What it has gathered beyond that is from brief
 * waits, and goes to the next of those that is seen.
 *
 * A turn in the queue for a CPU shows on the clock only once it is over. If a look or a stop met
 * the thread there, that turn is charged to the place that it showed. A short turn after a wait is
 * seldom met, so one that is stands for others too, up to a period. The rest goes to the thread's
 * last sample, and is doubtful if the thread has been waiting as well as running.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "record/poll/look.h"

enum turn_kind {
    TURN_NONE,
    TURN_AFTER_LAST_WAIT,
    TURN_AFTER_UNKNOWN_WAIT,
    TURN_PREEMPTED,
    TURN_STOPPED,
    TURN_WOKEN_AND_STOPPED,
};

/* The turn in the queue that the thread was last met in. */
struct queue_turn {
    enum turn_kind kind;
    uint64_t slices; /* the thread's count of them, which stays while the turn lasts */
    uint64_t began;  /* on the clock of queued and held time */
};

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
    uint64_t wait_total;  /* sent or not */
    uint64_t gathered;    /* the part of that which is known to be from before it began */
    uint64_t gap_before;  /* the round gap of its first look: were it shorter, it might be unseen */
    uint64_t unseen;      /* the most waits that the thread may have had since the one before */
    uint64_t brief;       /* of `blocked`, kept for a brief wait */

    struct queue_turn turn;
    uint64_t unsent_preempted; /* of `runnable`, saved up likewise */
    uint64_t crowding;         /* recent queueing, beyond a small share of the time */
    uint64_t woken_at;         /* when a turn after a wait was last met */
    uint64_t blocked_when_preempted;
    uint64_t blocked_when_settled; /* when turns that were not met were last charged */
};

enum charge_kind {
    CHARGE_NEW_WAIT,  /* blocked, at the stack of this look */
    CHARGE_SAME_WAIT, /* blocked, at the stack of the last new wait */
    CHARGE_UNPLACED,  /* blocked, at no known place */
    CHARGE_WOKEN,     /* runnable, at the stack of the last new wait */
    CHARGE_PREEMPTED, /* runnable, at the stack of the last sample that was no wait */
    CHARGE_RUNNABLE,  /* at the stack of the thread's last sample */
};

/* In the order in which they are to be sent. Only a new wait's length may be 0. */
struct wait_charges {
    size_t count;
    struct wait_charge {
        enum charge_kind kind;
        uint64_t length;
    } items[10];
    uint64_t doubtful; /* the part of them that may belong to another stack */
};

struct wait_ledger ledger_open(uint64_t time, struct thread_clocks clocks, uint64_t period);

/* Whether the thread queues so much that looks should find out when it does. */
bool ledger_is_crowded(const struct wait_ledger *ledger);

/* False while the thread is still in a wait or a turn that an earlier look has met. */
bool ledger_may_meet_turn(const struct wait_ledger *ledger, const struct look *look);

/* Whether the look found the thread in a wait, or just woken from one, that has no stack yet. */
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

/*
 * sprof has stopped the thread and sent its stack. `asked` are its clocks from before that, and
 * `slices` from during the stop. Call it before adding the hold.
 */
void ledger_add_stop(struct wait_ledger *ledger, const struct look *asked, uint64_t slices,
                     bool was_woken);

/* A new wait's charge could not be sent, so the next look must read its stack again. */
static inline void ledger_forget_wait(struct wait_ledger *ledger)
{
    ledger->in_wait = false;
}

/* For a thread that has gone: its wait lasted so much longer. False if it was in none. */
bool ledger_extend_wait(struct wait_ledger *ledger, uint64_t length);

/* Gives up what has been saved of a wait, but for its last `kept`. */
struct wait_charges ledger_flush(struct wait_ledger *ledger, uint64_t kept);

/* Gives up what has been saved. The ledger must be opened again before the next look. */
struct wait_charges ledger_close(struct wait_ledger *ledger, const struct thread_clocks *clocks);
