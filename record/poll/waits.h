/*
 * Charges a thread's waiting to stacks. The scheduler's clocks say how long it has waited, however
 * short each wait; looking at it now and then says where.
 */
#pragma once

#include "record/poll/sample_source.h"

/* Opens the books at the thread's current clocks. */
void waits_open(struct watched_thread *thread, uint64_t now);

/* What one look found. The thread still has the clocks and time of the look before. */
struct look {
    uint64_t time;
    uint64_t period;
    struct thread_clocks clocks;
    enum thread_state state;
    struct blocked_at at;
};

/* Whether the thread is in a wait that has no sample yet, so that its stack is about to be read. */
bool waits_is_new(const struct watched_thread *thread, const struct look *look);

void waits_charge(struct sample_source *source, struct watched_thread *thread,
                  const struct look *look);

/* Sends what has been charged but not sent. */
void waits_close(struct sample_source *source, struct watched_thread *thread);

/* For a thread that has gone: its wait, if it was in one, lasted until then. */
void waits_extend(struct watched_thread *thread, uint64_t until);
