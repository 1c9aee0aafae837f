#include "record/gate.h"

#include "format/base/clock.h"
#include "format/event/wait_keys.h"

/* A wait that goes on is charged about once a second, so no sample reaches further back. */
#define MEMORY (5 * SECOND)

void gate_deinit(struct gate *gate)
{
    VEC_FREE(&gate->changes);
}

static const struct gate_change *change_at(const struct gate *gate, uint64_t time)
{
    const size_t count = VEC_COUNT_UP_TO(&gate->changes, time, time);
    return count ? &gate->changes.items[count - 1] : NULL;
}

static uint64_t closed_until(const struct gate *gate, uint64_t time)
{
    const struct gate_change *change = change_at(gate, time);
    if (!change)
        return gate->changes.count ? gate->changes.items[0].closed_before : 0;
    return change->closed_before + (change->is_closed ? time - change->time : 0);
}

void gate_set(struct gate *gate, uint64_t time, bool is_closed)
{
    if (is_closed == gate_is_closed(gate))
        return;
    time = gate->changes.count ? MAX(time, VEC_LAST(&gate->changes).time) : time;
    const struct gate_change change = {time, closed_until(gate, time), is_closed};
    VEC_PUSH(&gate->changes, change);
}

static uint64_t task_count(const struct sample_event *sample)
{
    for (size_t i = 0; sample->attributes && i < sample->attributes->count; i++)
        if (strcmp(sample->attributes->items[i].key, SUSPENDED_KEY) == 0)
            return (uint64_t)MAX(sample->attributes->items[i].number, INT64_C(1));
    return 1;
}

bool gate_passes(struct gate *gate, struct event *event)
{
    struct sample_event *sample = &event->sample;
    if (sample->flags & (SAMPLE_BLOCKED | SAMPLE_RUNNABLE)) {
        if (!gate->changes.count)
            return true;
        const uint64_t tasks = task_count(sample), length = sample->weight / tasks;
        const uint64_t closed =
            closed_until(gate, event->time) - closed_until(gate, excess(event->time, length));
        sample->weight = excess(sample->weight, closed * tasks);
        /* Later parts of a wait repeat its stack, so one with a stack stays, even if it is empty.
         */
        return sample->weight || !(sample->flags & (SAMPLE_REPEATS | SAMPLE_SUSPENDED));
    }
    const struct gate_change *change = change_at(gate, event->time);
    const bool passes = !change || !change->is_closed;
    *(passes ? &gate->kept_cpu : &gate->dropped_cpu) += sample->source ? 0 : sample->weight;
    return passes;
}

static void forget_old_changes(struct gate *gate, uint64_t time)
{
    const size_t old = VEC_COUNT_UP_TO(&gate->changes, time, excess(time, MEMORY));
    if (old > 1)
        VEC_SPLICE(&gate->changes, 0, old - 1, 0);
}

/* No counter knows the gate, so CPU time is divided as the samples were; failing those, as time
 * was. */
void gate_correct_totals(struct gate *gate, uint64_t time, struct totals *totals)
{
    uint64_t *values = totals->values;
    const uint64_t closed_time = MAX(closed_until(gate, time), gate->closed_time);
    const bool has_samples = gate->kept_cpu || gate->dropped_cpu;
    const uint64_t whole =
        has_samples ? gate->kept_cpu + gate->dropped_cpu : excess(time, gate->counted_at);
    const uint64_t closed =
        has_samples ? gate->dropped_cpu : MIN(closed_time - gate->closed_time, whole);
    const uint64_t added = excess(values[TOTAL_CPU_TIME], gate->all_cpu_time);
    gate->open_cpu_time +=
        added - (whole ? (uint64_t)((unsigned __int128)added * closed / whole) : 0);
    gate->all_cpu_time += added;
    gate->kept_cpu = gate->dropped_cpu = 0;
    gate->counted_at = time;
    gate->closed_time = closed_time;
    if (gate->changes.count)
        values[TOTAL_CPU_TIME] = gate->open_cpu_time;
    values[TOTAL_PAUSED_TIME] += closed_time;
    forget_old_changes(gate, time);
}
