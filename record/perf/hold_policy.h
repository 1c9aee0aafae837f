/*
 * Decides when to hold threads. Nothing here reads a clock or touches the target.
 *
 * To hold a thread, its sample must wake the CPU's reader at once, which then takes the CPU from
 * it. That costs an interrupt and two context switches, so it is done only while samples need more
 * than the kernel copies. Whatever shows such a need, or makes it likely, moves one time forward:
 * that until which threads are held. The wakeups follow that time. The invariant is that they are
 * prompt whenever it lies ahead, unless sampling is paused. They go quiet only a while after it,
 * since each change visits every thread's events, and changing must stay a small part of the time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Until when to hold after a sample, or 0. `read_end` is when its late read ended, or 0 if it
 * needed none. `window` is the most that the kernel copies, and `start` when sampling began.
 */
uint64_t hold_after_sample(uint64_t time, uint64_t read_end, size_t stack_bytes, size_t window,
                           uint64_t start);

/* The same after a thread or program begins, whose stacks have yet to show what they need. */
uint64_t hold_after_birth(uint64_t time);

/* Among many threads, changing the wakeups for one more costs far more than its hold. */
bool sibling_is_worth_a_hold(int64_t thread_count);

/* A zeroed state has prompt wakeups, which can never go quiet. */
struct wakeup_state {
    bool can_be_quiet, is_quiet, is_paused;
    uint64_t changed_at; /* 0 if they never have */
    uint64_t earliest_quiet;
};

/* A quick first test, which needs no more of the state: false if no change can be due. */
bool wakeups_may_change(bool is_quiet, uint64_t now, uint64_t hold_until);

bool wakeups_must_change(const struct wakeup_state *state, uint64_t now, uint64_t hold_until);

/* Setting every thread's events took from `began` to `ended`. */
void wakeups_note_cost(struct wakeup_state *state, uint64_t began, uint64_t ended);

/* After a pause, they begin prompt. */
void wakeups_note_pause(struct wakeup_state *state, bool paused, uint64_t now);

/*
 * A new thread copies its parent's events early in its birth, and is announced at the end. One that
 * was announced at this time may have missed the last change, which must then be made again.
 */
bool wakeups_may_be_missed(const struct wakeup_state *state, uint64_t birth);
