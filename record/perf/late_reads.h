/*
 * Judges what was read from a thread after the kernel had sampled it: the outer part of a deep
 * stack, and script frames. Nothing here reads a clock or touches the target.
 *
 * Such a read is true if the thread ran none of its own code in between, and the kernel's switch
 * records tell that. The thread was held if it left its CPU right after the sample, and was given
 * no CPU until the read had ended. If it was not held, an interpreter's frames are kept but
 * marked; those of generated code come from the stack, and share its fate unless they are very
 * late. Labels are left out, with a mark. The outer part of the stack is kept, and marked as
 * joined, only if the words that both copies hold agree and no later sample shows that the thread
 * had returned past them. Otherwise it is dropped, and the stack is marked as cut. So the invariant
 * is: nothing read late is kept without a mark, unless the thread was held.
 */
#pragma once

#include "format/perf/ring_record.h"
#include "record/capture/event_queue.h"

struct switch_in {
    uint64_t time;
    uint32_t tid;
};
typedef VEC(struct switch_in) switch_in_vec;

/* A reader's sleep that its ring has ended. */
struct reader_waking {
    uint64_t slept_at, resumed_at;
    uint64_t queued; /* of that time, how long the scheduler says that it waited for the CPU */
};

/*
 * By when a thread must have left its CPU, to have left "right after" the one sample that the
 * reader woke to: by when the reader would have resumed, had it not queued. One that never queued
 * took the CPU within the sample's own interrupt, however long that lasted. Otherwise this leaves
 * the thread as long as the reader's return from the kernel took, so its stack must also be seen
 * unchanged.
 */
uint64_t displacement_deadline(const struct reader_waking *waking, uint64_t sample_time);

/* The same without switch records: whether it queued no longer than the rest of its waking took. */
bool reader_came_at_once(const struct reader_waking *waking, uint64_t sample_time);

/*
 * Takes in a record that follows the sample in its ring. `deadline` is 0 unless it is the very
 * next. It may set `displaced`, or take the late read of the stack back.
 */
void late_read_look_ahead(struct event *sample, struct event_notes *notes,
                          const struct ring_record *later, uint64_t deadline);

/* `switches` are of all CPUs, in time order, and cover the time until the read's end. */
void late_read_judge(struct event *sample, const struct event_notes *notes,
                     const switch_in_vec *switches);
