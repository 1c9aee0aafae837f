/* Takes events from several threads, and gives them to one in time order. */
#pragma once

#include <pthread.h>

#include "format/base/vec.h"
#include "record/stack/stack_mirror.h"
#include "record/stack/stack_reader.h"

struct sampler;
struct trigger;

/* What is remembered of a sample until its turn comes. */
struct event_notes {
    const struct sampler *sampler;
    size_t stream; /* the thread of sprof that took it */
    struct stack_patch patch;
    /* Unless it is known that the thread stood still. The sample waits until the read's end. */
    struct late_read late_read;
    bool displaced;                /* the thread left its CPU right after the sample */
    uint64_t counter_id;           /* the kernel's, where it took the sample */
    const struct trigger *trigger; /* likewise */
};

struct queued_event {
    struct event event;
    struct event_notes notes;
    size_t size;
    uint64_t payload[]; /* what the event points to */
};

struct queue_entry {
    uint64_t time;
    struct queued_event *queued;
};
typedef VEC(struct queue_entry) queue_entry_vec;

struct event_queue {
    pthread_mutex_t lock;
    queue_entry_vec arrived;
    size_t bytes;
    uint64_t dropped_samples;
    /* The consumer's. */
    queue_entry_vec sorted;
    size_t next;
    struct queued_event *lent;
};

void event_queue_init(struct event_queue *queue);
void event_queue_deinit(struct event_queue *queue);

/* Copies the event. `notes` may be NULL. */
void event_queue_push(struct event_queue *queue, const struct event *event,
                      const struct event_notes *notes);

/* Whether a sample may be pushed. If the consumer is too far behind, it counts as dropped. */
bool event_queue_admits_sample(struct event_queue *queue);
uint64_t event_queue_dropped(struct event_queue *queue);

/* Makes what has arrived available to event_queue_pop. */
void event_queue_sort(struct event_queue *queue);

/* The oldest event, unless it is later than `until`, or its late read ended after `horizon`. It is
 * valid until the next call. */
struct queued_event *event_queue_pop(struct event_queue *queue, uint64_t until, uint64_t horizon);

/* The time of the oldest sorted event that is still waiting, or `otherwise`. */
static inline uint64_t event_queue_oldest(const struct event_queue *queue, uint64_t otherwise)
{
    return queue->next < queue->sorted.count ? MIN(queue->sorted.items[queue->next].time, otherwise)
                                             : otherwise;
}
