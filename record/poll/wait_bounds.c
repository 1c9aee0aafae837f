#include "record/poll/wait_bounds.h"

#include "format/base/macros.h"

static void forget_ends(struct wait_bounds *bounds)
{
    bounds->began = bounds->woken_at = bounds->resumed_at = bounds->waker = 0;
}

void wait_bounds_take(struct wait_bounds *bounds, const struct switch_record *record)
{
    const bool is_before_look = record->time <= bounds->seen_at;
    const bool is_open = bounds->seen_at && !bounds->resumed_at;
    switch (record->kind) {
    case SWITCH_BLOCKED:
        if (is_before_look) {
            forget_ends(bounds);
            bounds->began = record->time;
        }
        bounds->last_blocking = record->time;
        break;
    case SWITCH_IN:
        if (bounds->last_blocking || is_open)
            bounds->blocked_since_seen +=
                excess(record->time, MAX(bounds->last_blocking, bounds->seen_at));
        bounds->last_blocking = 0;
        if (is_before_look)
            forget_ends(bounds);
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

uint64_t wait_bounds_most_blocked(const struct wait_bounds *bounds, uint64_t time)
{
    return bounds->seen_at && bounds->last_blocking && bounds->last_blocking < time
               ? bounds->blocked_since_seen + (time - bounds->last_blocking)
               : 0;
}
