#include "record/perf/late_reads.h"

#include "format/base/clock.h"

/* What a stack points to in a runtime's heap or code is not replaced sooner. */
#define CODE_OUTLASTS (20 * MILLISECOND)

uint64_t displacement_deadline(const struct reader_waking *waking, uint64_t sample_time)
{
    return waking->slept_at < sample_time ? excess(waking->resumed_at, waking->queued) : 0;
}

bool reader_came_at_once(const struct reader_waking *waking, uint64_t sample_time)
{
    return sample_time + waking->queued <= displacement_deadline(waking, sample_time);
}

void late_read_look_ahead(struct event *sample, struct event_notes *notes,
                          const struct ring_record *later, uint64_t deadline)
{
    if (later->event.tid != sample->tid)
        return;
    if (later->kind == PERF_SWITCH_OUT && later->event.time <= deadline)
        notes->displaced = true;
    if (later->kind != PERF_EVENT || !notes->late_read.extended_stack)
        return;
    /* Frames that have returned stay in memory, so the overlap would agree and prove nothing. */
    const struct stack_region *stack = &sample->sample.regions[0];
    const uint64_t later_sp = later->event.sample.registers[arch_native()->sp];
    if (later_sp > stack->start + 8 * notes->late_read.copied_words &&
        later_sp <= stack_region_end(stack)) {
        late_read_discard(&notes->late_read, &sample->sample);
        notes->late_read.extended_stack = false;
    }
}

static bool ran_between(const switch_in_vec *switches, uint32_t tid, uint64_t after, uint64_t until)
{
    for (size_t i = VEC_COUNT_UP_TO(switches, time, after);
         i < switches->count && switches->items[i].time <= until; i++)
        if (switches->items[i].tid == tid)
            return true;
    return false;
}

void late_read_judge(struct event *sample, const struct event_notes *notes,
                     const switch_in_vec *switches)
{
    const struct late_read *read = &notes->late_read;
    if (!read->end_time ||
        (notes->displaced && !ran_between(switches, sample->tid, sample->time, read->end_time)))
        return;
    sample->sample.flags |= read->has_labels ? SAMPLE_LABELS_LATE : 0;
    for (size_t i = 0; i < sample->sample.script_count; i++)
        if (!script_stack_is_generated(&sample->sample.scripts[i]) ||
            read->end_time > sample->time + CODE_OUTLASTS)
            sample->sample.flags |= SAMPLE_SCRIPT_LATE;
    if (!read->extended_stack)
        return;
    if (read->overlap_agrees)
        sample->sample.flags |= SAMPLE_JOINED;
    else
        late_read_discard(read, &sample->sample);
}
