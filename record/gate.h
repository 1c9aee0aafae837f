/*
 * Lets through what happened while a program wanted to be recorded. Samplers cannot be turned on
 * and off within microseconds, so they run on, and their samples are judged by their times. Nothing
 * here reads a clock or touches the target.
 */
#pragma once

#include "format/event/event.h"

struct gate_change {
    uint64_t time;
    uint64_t closed_before; /* for how long in all */
    bool is_closed;
};

/* A zeroed one is open, and costs nothing until its first change. */
struct gate {
    VEC(struct gate_change) changes;

    /* Private. */
    uint64_t kept_cpu, dropped_cpu; /* the weights of samples since the last totals */
    uint64_t counted_at, all_cpu_time, open_cpu_time, closed_time;
};

void gate_deinit(struct gate *gate);

static inline bool gate_is_closed(const struct gate *gate)
{
    return gate->changes.count && VEC_LAST(&gate->changes).is_closed;
}

/* A time before the last change counts as that one's. */
void gate_set(struct gate *gate, uint64_t time, bool is_closed);

/* Give it samples in time order. It shortens a wait to the part that is let through. */
bool gate_passes(struct gate *gate, struct event *sample);

/* Takes what was not let through off the CPU time, and adds it to the time paused. */
void gate_correct_totals(struct gate *gate, uint64_t time, struct totals *totals);
