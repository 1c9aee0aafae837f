#include "record/event_queue.h"

#include "record/interp/interpreters.h"

#define MAX_QUEUED_BYTES (512 * MIB)

void event_queue_init(struct event_queue *queue, struct interpreters *interpreters)
{
    *queue = (struct event_queue){.interpreters = interpreters, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void event_queue_deinit(struct event_queue *queue)
{
    event_queue_sort(queue);
    while (event_queue_pop(queue, UINT64_MAX))
        continue;
    VEC_FREE(&queue->arrived);
    VEC_FREE(&queue->sorted);
    pthread_mutex_destroy(&queue->lock);
}

/* With no `storage`, only counts the words that are needed. */
struct copier {
    uint64_t *storage;
    size_t word_count;
};

static const void *copy_bytes(struct copier *copier, const void *bytes, size_t size)
{
    uint64_t *copy = copier->storage ? copier->storage + copier->word_count : NULL;
    copier->word_count += (size + 7) / 8;
    return copy && size ? memcpy(copy, bytes, size) : bytes;
}

static void copy_chain(struct copier *copier, struct address_chain *chain)
{
    chain->addresses = copy_bytes(copier, chain->addresses, 8 * chain->count);
}

static void copy_borrowed(struct copier *copier, struct event *event)
{
    switch (event->kind) {
    case EVENT_SAMPLE:
        copy_chain(copier, &event->sample.kernel_chain);
        copy_chain(copier, &event->sample.user_chain);
        event->sample.script.frames =
            copy_bytes(copier, event->sample.script.frames,
                       event->sample.script.count * sizeof(struct script_frame));
        for (size_t i = 0; i < event->sample.region_count; i++) {
            struct stack_region *region = &event->sample.regions[i];
            region->words = copy_bytes(copier, region->words, 8 * region->word_count);
        }
        break;
    case EVENT_MAP:
        event->map.path = copy_bytes(copier, event->map.path, strlen(event->map.path) + 1);
        break;
    case EVENT_NAME:
    case EVENT_EXEC:
    case EVENT_NOTE:
        event->text = copy_bytes(copier, event->text, strlen(event->text) + 1);
        break;
    default:
        break;
    }
}

void event_queue_push(struct event_queue *queue, const struct event *event,
                      const struct event_notes *notes)
{
    if (queue->interpreters)
        interpreters_notice(queue->interpreters, event);
    struct event copy = *event;
    struct copier counter = {0};
    copy_borrowed(&counter, &copy);
    const size_t size = sizeof(struct queued_event) + 8 * counter.word_count;
    struct queued_event *queued = xmalloc(size);
    copy_borrowed(&(struct copier){.storage = queued->payload}, &copy);
    queued->event = copy;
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

struct queued_event *event_queue_pop(struct event_queue *queue, uint64_t horizon)
{
    if (queue->lent)
        __atomic_sub_fetch(&queue->bytes, queue->lent->size, __ATOMIC_RELAXED);
    free(TAKE(queue->lent));
    if (queue->next == queue->sorted.count)
        return NULL;
    struct queued_event *oldest = queue->sorted.items[queue->next].queued;
    if (MAX(oldest->event.time, oldest->notes.read_time) > horizon)
        return NULL;
    queue->next++;
    return queue->lent = oldest;
}
