#include "record/perf/hold_policy.h"

#include "format/base/clock.h"

#define HOLD_AFTER_NEED (2 * SECOND)
#define HOLD_AFTER_WARNING (100 * MILLISECOND) /* a stack came close to the window's size */
#define HOLD_AFTER_BIRTH (20 * MILLISECOND)

/* The dynamic loader leaves untouched pages in its stack, which says nothing of the program. */
#define LOADING (50 * MILLISECOND)

#define LINGER (20 * MILLISECOND)
#define LONGEST_BIRTH (250 * MILLISECOND)
#define CHANGE_COST_FACTOR 50
#define MANY_THREADS 100

uint64_t hold_after_sample(uint64_t time, uint64_t read_end, size_t stack_bytes, size_t window,
                           uint64_t start)
{
    if (read_end)
        return read_end + (time < start + LOADING ? HOLD_AFTER_WARNING : HOLD_AFTER_NEED);
    return stack_bytes > window * 3 / 4 ? time + HOLD_AFTER_WARNING : 0;
}

uint64_t hold_after_birth(uint64_t time)
{
    return time + HOLD_AFTER_BIRTH;
}

bool sibling_is_worth_a_hold(int64_t thread_count)
{
    return thread_count <= MANY_THREADS;
}

bool wakeups_may_change(bool is_quiet, uint64_t now, uint64_t hold_until)
{
    return is_quiet ? hold_until > now : excess(now, hold_until) >= LINGER;
}

bool wakeups_must_change(const struct wakeup_state *state, uint64_t now, uint64_t hold_until)
{
    return state->can_be_quiet && !state->is_paused &&
           wakeups_may_change(state->is_quiet, now, hold_until) &&
           (state->is_quiet || now >= state->earliest_quiet);
}

void wakeups_note_cost(struct wakeup_state *state, uint64_t began, uint64_t ended)
{
    state->earliest_quiet = began + CHANGE_COST_FACTOR * (ended - began);
}

void wakeups_note_pause(struct wakeup_state *state, bool paused, uint64_t now)
{
    state->is_paused = paused;
    state->is_quiet = false;
    state->earliest_quiet = now + LINGER;
}

bool wakeups_may_be_missed(const struct wakeup_state *state, uint64_t birth)
{
    return state->changed_at && birth < state->changed_at + LONGEST_BIRTH && !state->is_paused;
}
