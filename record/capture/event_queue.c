#include "record/capture/event_queue.h"

#include "format/event/event_copy.h"

#define MAX_QUEUED_BYTES (512 * MIB)

void event_queue_init(struct event_queue *queue)
{
    *queue = (struct event_queue){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void event_queue_deinit(struct event_queue *queue)
{
    event_queue_sort(queue);
    while (event_queue_pop(queue, UINT64_MAX, UINT64_MAX))
        continue;
    VEC_FREE(&queue->arrived);
    VEC_FREE(&queue->sorted);
    pthread_mutex_destroy(&queue->lock);
}

void event_queue_push(struct event_queue *queue, const struct event *event,
                      const struct event_notes *notes)
{
    const size_t size = sizeof(struct queued_event) + 8 * event_borrowed_words(event);
    struct queued_event *queued = xmalloc(size);
    queued->event = *event;
    event_take_borrowed(&queued->event, queued->payload);
    queued->notes = notes ? *notes : (struct event_notes){0};
    queued->size = size;
    __atomic_add_fetch(&queue->bytes, size, __ATOMIC_RELAXED);

    pthread_mutex_lock(&queue->lock);
    VEC_PUSH(&queue->arrived, {event->time, queued});
    pthread_mutex_unlock(&queue->lock);
}

bool event_queue_admits_sample(struct event_queue *queue)
{
    const bool admitted = __atomic_load_n(&queue->bytes, __ATOMIC_RELAXED) <= MAX_QUEUED_BYTES;
    if (!admitted)
        __atomic_add_fetch(&queue->dropped_samples, 1, __ATOMIC_RELAXED);
    return admitted;
}

uint64_t event_queue_dropped(struct event_queue *queue)
{
    return __atomic_load_n(&queue->dropped_samples, __ATOMIC_RELAXED);
}

void event_queue_sort(struct event_queue *queue)
{
    VEC_SPLICE(&queue->sorted, 0, queue->next, 0);
    queue->next = 0;
    pthread_mutex_lock(&queue->lock);
    VEC_FOR (entry, &queue->arrived)
        VEC_PUSH(&queue->sorted, *entry);
    queue->arrived.count = 0;
    pthread_mutex_unlock(&queue->lock);
    VEC_SORT_BY(&queue->sorted, time);
}

struct queued_event *event_queue_pop(struct event_queue *queue, uint64_t until, uint64_t horizon)
{
    if (queue->lent)
        __atomic_sub_fetch(&queue->bytes, queue->lent->size, __ATOMIC_RELAXED);
    free(TAKE(queue->lent));
    if (queue->next == queue->sorted.count)
        return NULL;
    struct queued_event *oldest = queue->sorted.items[queue->next].queued;
    if (oldest->event.time > until || oldest->notes.late_read.end_time > horizon)
        return NULL;
    queue->next++;
    return queue->lent = oldest;
}
