#include "record/perf/peek/switch_peek.h"

#include "format/base/clock.h"

/* Larger ones are samples with stacks. */
#define LARGEST_RECORD 160

#define MOST_SAVED 65536

/* In a tracepoint's third byte: it fired in an interrupt, and not by the thread that it bears. */
#define IN_INTERRUPT 0x18

static void copy_out(const struct ring *ring, uint64_t position, uint64_t *words, size_t size)
{
    for (size_t i = 0; i < size / 8; i++)
        memcpy(&words[i], ring->data + ((position + 8 * i) & (ring->size - 1)), 8);
}

/* The kernel may be writing a sample or two beyond the head, but never beyond a reader's tail. */
static bool is_intact(const struct ring *ring, uint64_t position, size_t window)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return position >= ring_tail(ring) ||
           ring_head(ring) - position + 2 * (window + KIB) < ring->size;
}

static void take_waking(const struct trigger *trigger, const struct ring_record *record,
                        switch_record_vec *records)
{
    struct cursor flags = cursor_at(record->raw, 2);
    struct attribute fields[MAX_TRACEPOINT_FIELDS];
    const size_t count = cursor_u8(&flags) & IN_INTERRUPT
                             ? 0
                             : tracepoint_read_fields(trigger->tracepoint, record->raw, fields);
    for (size_t i = 0; i < count; i++)
        if (strcmp(fields[i].key, "pid") == 0)
            VEC_PUSH(records, {record->event.time, SWITCH_WOKEN, (uint32_t)fields[i].number,
                               record->event.tid});
}

static void take_record(const struct ring *ring, struct trigger_set *triggers, uint16_t misc,
                        struct cursor bytes, switch_record_vec *records)
{
    const struct trigger *trigger = trigger_of_record(triggers, triggers->general.items[0], bytes);
    struct ring_record record;
    if (!ring_parse(ring, &trigger->layout, bytes, &record))
        return;
    const struct event *event = &record.event;
    if (record.kind == PERF_SWITCH_IN)
        VEC_PUSH(records, {event->time, SWITCH_IN, event->tid, 0});
    else if (record.kind == PERF_SWITCH_OUT && !(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
        VEC_PUSH(records, {event->time, SWITCH_BLOCKED, event->tid, 0});
    else if (record.kind == PERF_LOST)
        VEC_PUSH(records, {event->time, SWITCH_GAP, 0, 0});
    else if (record.kind == PERF_EVENT && trigger == triggers->waking)
        take_waking(trigger, &record, records);
}

static uint64_t peek_ring(const struct ring *ring, struct trigger_set *triggers, uint64_t position,
                          switch_record_vec *records)
{
    const uint64_t head = ring_head(ring);
    while (position < head) {
        uint64_t words[LARGEST_RECORD / 8];
        struct perf_event_header header;
        copy_out(ring, position, words, sizeof header);
        memcpy(&header, words, sizeof header);
        if (header.size <= sizeof words)
            copy_out(ring, position, words, header.size);
        if (header.size < sizeof header || !is_intact(ring, position, triggers->window)) {
            VEC_PUSH(records, {clock_now(), SWITCH_GAP, 0, 0});
            break;
        }
        if (header.size <= sizeof words)
            take_record(ring, triggers, header.misc, cursor_over(words, header.size), records);
        position += header.size;
    }
    return head;
}

static void advance(struct switch_peek *peek, switch_record_vec *records)
{
    __atomic_store_n(&peek->position,
                     peek_ring(peek->ring, peek->triggers, peek->position, records),
                     __ATOMIC_RELAXED);
}

void switch_peek_deinit(struct switch_peek *peek)
{
    pthread_mutex_destroy(&peek->lock);
    VEC_FREE(&peek->saved);
}

void switch_peek_take(struct switch_peek *peek, switch_record_vec *records)
{
    pthread_mutex_lock(&peek->lock);
    VEC_FOR (record, &peek->saved)
        VEC_PUSH(records, *record);
    peek->saved.count = 0;
    advance(peek, records);
    pthread_mutex_unlock(&peek->lock);
}

void switch_peek_save(struct switch_peek *peek)
{
    const uint64_t lag = ring_head(peek->ring) - __atomic_load_n(&peek->position, __ATOMIC_RELAXED);
    if (lag < peek->ring->size / 4 || pthread_mutex_trylock(&peek->lock))
        return;
    if (peek->saved.count > MOST_SAVED) {
        peek->saved.count = 0;
        VEC_PUSH(&peek->saved, {clock_now(), SWITCH_GAP, 0, 0});
    }
    advance(peek, &peek->saved);
    pthread_mutex_unlock(&peek->lock);
}
