#include "record/poll/wait_bounds.h"

void wait_bounds_take(struct wait_bounds *bounds, const struct switch_record *record)
{
    const bool is_before_look = record->time <= bounds->seen_at;
    const bool is_open = bounds->seen_at && !bounds->resumed_at;
    switch (record->kind) {
    case SWITCH_BLOCKED:
        if (is_before_look)
            *bounds = (struct wait_bounds){.seen_at = bounds->seen_at, .began = record->time};
        bounds->last_blocking = record->time;
        break;
    case SWITCH_IN:
        bounds->last_blocking = 0;
        if (is_before_look)
            *bounds = (struct wait_bounds){.seen_at = bounds->seen_at};
        else if (is_open)
            bounds->resumed_at = record->time;
        break;
    case SWITCH_WOKEN:
        if (is_open && !bounds->woken_at &&
            record->time > (bounds->began ? bounds->began : bounds->seen_at)) {
            bounds->woken_at = record->time;
            bounds->waker = record->waker;
        }
        break;
    case SWITCH_GAP:
        *bounds = (struct wait_bounds){0};
        break;
    }
}

void wait_bounds_begin(struct wait_bounds *bounds, uint64_t time)
{
    *bounds =
        (struct wait_bounds){.last_blocking = bounds->last_blocking,
                             .seen_at = time,
                             .began = bounds->last_blocking <= time ? bounds->last_blocking : 0};
}
