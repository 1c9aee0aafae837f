/*
 * Judges what was read from a thread after the kernel had sampled it: the outer part of a deep
 * stack, and script frames. Nothing here reads a clock or touches the target.
 *
 * Such a read is true if the thread ran none of its own code in between, and the kernel's switch
 * records tell that. The thread was held if it left its CPU right after the sample, and was given
 * no CPU until the read had ended. If it was not held, script frames are kept but marked. The
 * outer part of the stack is kept, and marked as joined, only if the words that both copies hold
 * agree and no later sample shows that the thread had returned past them. Otherwise it is dropped,
 * and the stack is marked as cut. So the invariant is: nothing read late is kept without a mark,
 * unless the thread was held.
 */
#pragma once

#include "format/perf/ring_record.h"
#include "record/capture/event_queue.h"

struct switch_in {
    uint64_t time;
    uint32_t tid;
};
typedef VEC(struct switch_in) switch_in_vec;

/*
 * Takes in a record that follows the sample in its ring, `is_next` if right after it. It may set
 * `displaced`, or take the late read of the stack back.
 */
void late_read_look_ahead(struct event *sample, struct event_notes *notes,
                          const struct ring_record *later, bool is_next);

/* `switches` are of all CPUs, in time order, and cover the time until the read's end. */
void late_read_judge(struct event *sample, const struct event_notes *notes,
                     const switch_in_vec *switches);
