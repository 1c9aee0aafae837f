/*
 * The one way from a thread's registers to a queued sample: its stack is completed, its script
 * frames are read, and it is queued as a difference from the thread's last.
 */
#pragma once

#include "record/capture/feed.h"
#include "record/runtime/runtime_reader.h"

/* For one thread of sprof. */
struct capture {
    struct feed *feed;
    const struct sampler *sampler;
    size_t stream;
    struct stack_reader stacks;
    struct runtime_reader runtimes;
    struct mirror_sender mirror;
    u64_vec blanked;
};

/* Call it on the session's thread. */
void capture_init(struct capture *capture, struct feed *feed, const struct sampler *sampler);
void capture_deinit(struct capture *capture);

/* For a sample that has only registers: gives it an empty stack, if there can be one to read. */
void capture_begin_stack(struct sample_event *sample);

/*
 * Reads the rest from the target, which is sound only while the thread stands still. Returns what
 * was read. The sample borrows from the capture until the next call of this.
 */
struct late_read capture_complete(struct capture *capture, struct event *sample);

/* False if the consumer is too far behind, and the sample counts as lost instead. */
static inline bool capture_has_room(struct capture *capture)
{
    return event_queue_admits_sample(&capture->feed->queue);
}

/* There must be room. Spoils the sample. Sets the stream, sampler and patch of `notes` itself. */
void capture_push(struct capture *capture, struct event *sample, struct event_notes notes);
