#include "record/perf/cpu_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/pool.h"
#include "record/capture/capture.h"
#include "record/host/scheduling.h"
#include "record/perf/cpu_counters.h"
#include "record/perf/peek/switch_peek.h"
#include "record/proc/procfs.h"
#include "record/proc/queue_watch.h"

/* How far beyond a sample the ring is searched for what its thread did next. */
#define MAX_RECORDS_AHEAD 64

/* Switch records alone wake nobody, so a ring that holds only those is woken after this long. */
#define MAX_SILENCE (40 * MILLISECOND)

struct cpu_reader {
    struct reader_commons *commons;
    struct ring *ring;
    unsigned cpu;
    pthread_t thread;
    int wake_fd;
    struct capture capture;
    struct buf current;
    switch_in_vec unpublished;
    struct switch_peek peek;
    int schedstat_fd;
    struct reader_waking waking; /* zeroed once a sample has been taken since */
    long switches_at_waking;
    /* Atomic. */
    bool stopping;
    bool batching;
    uint64_t drained_until;
    pthread_mutex_t lock;
    switch_in_vec published; /* under the lock */
};

static void hold_until(struct reader_commons *commons, uint64_t time)
{
    if (time > __atomic_load_n(&commons->hold_until, __ATOMIC_RELAXED))
        __atomic_store_n(&commons->hold_until, time, __ATOMIC_RELAXED);
}

/* NULL if the record is malformed. */
static const struct trigger *read_record(struct cpu_reader *reader, uint64_t *position,
                                         struct ring_record *record)
{
    const struct cursor bytes = ring_next(reader->ring, position);
    const struct trigger *trigger =
        trigger_of_record(reader->commons->triggers, reader->commons->base, bytes);
    return ring_parse(reader->ring, &trigger->layout, bytes, record) ? trigger : NULL;
}

static void look_ahead(struct cpu_reader *reader, struct event *sample, uint64_t position,
                       uint64_t deadline, struct event_notes *notes)
{
    /* Reading on reuses the ring's buffer for a wrapped record, which may be this sample. */
    const struct buf spare = reader->current;
    reader->current = reader->ring->unwrapped;
    reader->ring->unwrapped = spare;
    const uint64_t head = ring_head(reader->ring);
    for (int i = 0;
         i < MAX_RECORDS_AHEAD && position < head && (i == 0 || notes->late_read.extended_stack);
         i++) {
        struct ring_record later;
        if (read_record(reader, &position, &later))
            late_read_look_ahead(sample, notes, &later, i == 0 ? deadline : 0);
    }
}

static long own_switch_count(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/*
 * Records of every switch on the machine would cost more than the samples do. But a thread that the
 * reader displaced cannot have run if the reader has kept the CPU, and the thread is still its.
 */
static bool has_stayed_displaced(const struct cpu_reader *reader, uint32_t tid)
{
    return procfs_last_cpu(tid) == (int)reader->cpu &&
           own_switch_count() == reader->switches_at_waking;
}

/* `items` has room for all that a sample can have. */
static struct attribute_set fields_of(const struct trigger *trigger, struct cursor raw,
                                      struct attribute *items)
{
    size_t count = tracepoint_read_fields(trigger->tracepoint, raw, items);
    if (trigger->is_one_of_many)
        items[count++] = (struct attribute){ATTRIBUTE_TEXT, "event", trigger->tracepoint->name, 0};
    return attribute_set_of(items, count);
}

/* `position` is that of the record after the sample. */
static void take_sample(struct cpu_reader *reader, const struct trigger *trigger,
                        struct ring_record *record, uint64_t position)
{
    struct reader_commons *commons = reader->commons;
    struct event *event = &record->event;
    struct event_notes notes = {.counter_id = record->id, .trigger = trigger};
    event->sample.source = trigger->source;
    event->sample.on_cpu = reader->cpu + 1;
    if (!(trigger->layout.sample_type & PERF_SAMPLE_PERIOD))
        event->sample.weight = trigger->attributes.sample_period;
    struct attribute items[MAX_TRACEPOINT_FIELDS + 1];
    const struct attribute_set fields =
        trigger->tracepoint ? fields_of(trigger, record->raw, items) : (struct attribute_set){0};
    event->sample.attributes = fields.count ? &fields : NULL;
    /* Each sample takes a whole window in the ring, so this tells that there is no other. */
    const bool woke_reader = ring_head(reader->ring) - position < commons->window;
    const struct reader_waking waking = woke_reader ? reader->waking : (struct reader_waking){0};
    reader->waking = (struct reader_waking){0};
    if (commons->completes_stacks) {
        const uint64_t start = __atomic_load_n(&commons->sampler->start_time, __ATOMIC_RELAXED);
        notes.late_read = capture_complete(&reader->capture, event);
        hold_until(commons, hold_after_sample(event->time, notes.late_read.end_time,
                                              8 * event->sample.regions[0].word_count,
                                              commons->window, start));
    }
    if (notes.late_read.end_time && commons->is_cpu_wide)
        notes.displaced =
            reader_came_at_once(&waking, event->time) && has_stayed_displaced(reader, event->tid);
    if (notes.late_read.end_time)
        look_ahead(reader, event, position, displacement_deadline(&waking, event->time), &notes);
    if (notes.displaced && waking.queued) {
        notes.displaced = stack_is_as_copied(event, &notes.late_read);
        notes.late_read.end_time = clock_now();
    }
    capture_push(&reader->capture, event, notes);
    event->sample.attributes = NULL;
}

static void handle(struct cpu_reader *reader, const struct trigger *trigger,
                   struct ring_record *record, uint64_t position)
{
    struct reader_commons *commons = reader->commons;
    const struct event *event = &record->event;
    if (record->kind == PERF_EVENT && event->kind == EVENT_SAMPLE) {
        /* An idle CPU's interrupts may well be what a tracepoint is for. */
        if (trigger->spec &&
            (!commons->is_cpu_wide ||
             cpu_sample_adapt(&record->event, spec_is_traced(trigger->spec))) &&
            capture_has_room(&reader->capture))
            take_sample(reader, trigger, record, position);
    } else if (record->kind == PERF_SWITCH_IN) {
        VEC_PUSH(&reader->unpublished, {event->time, event->tid});
    } else if (record->kind == PERF_LOST) {
        __atomic_add_fetch(&commons->lost, record->lost, __ATOMIC_RELAXED);
    } else if (record->kind == PERF_THROTTLE) {
        __atomic_add_fetch(&commons->throttles, 1, __ATOMIC_RELAXED);
    }
}

static void publish_switches(struct cpu_reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    VEC_FOR (entry, &reader->unpublished)
        VEC_PUSH(&reader->published, *entry);
    pthread_mutex_unlock(&reader->lock);
    reader->unpublished.count = 0;
}

/* Returns whether there were samples. */
static bool drain(struct cpu_reader *reader)
{
    const uint64_t now = clock_now(), head = ring_head(reader->ring);
    uint64_t position = ring_tail(reader->ring);
    bool sampled = false;
    if (head - position + 2 * reader->commons->window > reader->ring->size)
        __atomic_store_n(&reader->commons->ring_was_full, true, __ATOMIC_RELAXED);
    while (position < head) {
        struct ring_record record;
        const struct trigger *trigger = read_record(reader, &position, &record);
        if (trigger)
            handle(reader, trigger, &record, position);
        sampled |= record.kind == PERF_EVENT;
        /* The ring must not look empty before everything in it has been handed over. */
        if (position < head && record.kind == PERF_EVENT)
            ring_release(reader->ring, position);
    }
    publish_switches(reader);
    if (reader->commons->triggers->has_switches && reader->commons->triggers->options->wall)
        switch_peek_save(&reader->peek);
    ring_release(reader->ring, position);
    __atomic_store_n(&reader->drained_until, now, __ATOMIC_RELEASE);
    return sampled;
}

/* Until the ring has a sample to tell of, or with `batching` for a while. */
static void sleep_once(struct cpu_reader *reader, bool batching)
{
    struct pollfd watched[] = {{.fd = reader->wake_fd, .events = POLLIN},
                               {.fd = reader->ring->fd, .events = POLLIN}};
    const struct timespec interval = clock_timespec(reader->commons->batch_interval);
    struct queue_reading before, after;
    const bool may_hold = !batching && queue_reading_take(reader->schedstat_fd, &before);
    const uint64_t slept_at = clock_now();
    ppoll(watched, batching ? 1 : 2, batching ? &interval : NULL, NULL);
    const uint64_t resumed_at = clock_now();
    reader->waking = (struct reader_waking){0};
    if (reader->commons->is_cpu_wide)
        reader->switches_at_waking = own_switch_count();
    /* A CPU that goes offline sends its threads away for good. */
    if (watched[1].revents && sched_getcpu() != (int)reader->cpu) {
        pin_to_cpu(reader->cpu);
        watched[1].revents = 0;
    }
    eventfd_t ignored;
    if (watched[0].revents)
        eventfd_read(reader->wake_fd, &ignored);
    else if (may_hold && watched[1].revents && sched_getcpu() == (int)reader->cpu &&
             queue_reading_take(reader->schedstat_fd, &after))
        reader->waking =
            (struct reader_waking){slept_at, resumed_at, after.queued_time - before.queued_time};
}

static void *run(void *argument)
{
    struct cpu_reader *reader = argument;
    struct reader_commons *commons = reader->commons;
    pthread_setname_np(pthread_self(), "sprof-reader");
    pin_to_cpu(reader->cpu);
    schedule_promptly();
    reader->schedstat_fd =
        commons->completes_stacks ? open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC) : -1;
    while (!__atomic_load_n(&reader->stopping, __ATOMIC_ACQUIRE)) {
        const bool sampled = drain(reader);
        const uint64_t held_until = __atomic_load_n(&commons->hold_until, __ATOMIC_RELAXED);
        const bool batching = sampled && reader->drained_until > held_until;
        if (sampled)
            wakeup_mode_want(&commons->wakeup_mode, reader->drained_until, held_until);
        __atomic_store_n(&reader->batching, batching, __ATOMIC_RELAXED);
        sleep_once(reader, batching);
    }
    drain(reader);
    fd_close(&reader->schedstat_fd);
    return NULL;
}

int cpu_reader_start(struct reader_commons *commons, struct ring *ring, unsigned cpu,
                     struct cpu_reader **reader)
{
    struct cpu_reader *created = NEW(struct cpu_reader);
    *created = (struct cpu_reader){
        .commons = commons,
        .ring = ring,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .peek = {.ring = ring, .triggers = commons->triggers, .lock = PTHREAD_MUTEX_INITIALIZER},
        .cpu = cpu,
        .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    capture_init(&created->capture, commons->feed, commons->sampler);
    created->capture.mirror.budget = commons->mirror_budget;
    const int code = created->wake_fd < 0 ? errno : thread_start(&created->thread, run, created);
    if (code) {
        created->stopping = true;
        cpu_reader_destroy(created);
    } else {
        *reader = created;
    }
    return code;
}

uint64_t cpu_reader_progress(struct cpu_reader *reader, uint64_t now, switch_in_vec *switches)
{
    const uint64_t head = ring_head(reader->ring);
    const uint64_t until = ring_tail(reader->ring) >= head
                               ? now
                               : __atomic_load_n(&reader->drained_until, __ATOMIC_ACQUIRE);
    if (excess(now, until) > MAX_SILENCE)
        eventfd_write(reader->wake_fd, 1);
    pthread_mutex_lock(&reader->lock);
    VEC_FOR (entry, &reader->published)
        VEC_PUSH(switches, *entry);
    reader->published.count = 0;
    pthread_mutex_unlock(&reader->lock);
    return until;
}

void cpu_reader_peek(struct cpu_reader *reader, switch_record_vec *records)
{
    switch_peek_take(&reader->peek, records);
}

void cpu_reader_hold(struct cpu_reader *reader, uint64_t until)
{
    hold_until(reader->commons, until);
    wakeup_mode_want(&reader->commons->wakeup_mode, clock_now(), until);
    if (__atomic_exchange_n(&reader->batching, false, __ATOMIC_RELAXED))
        eventfd_write(reader->wake_fd, 1);
}

void cpu_reader_stop(struct cpu_reader *reader)
{
    if (__atomic_exchange_n(&reader->stopping, true, __ATOMIC_RELEASE))
        return;
    eventfd_write(reader->wake_fd, 1);
    pthread_join(reader->thread, NULL);
}

void cpu_reader_destroy(struct cpu_reader *reader)
{
    if (!reader)
        return;
    cpu_reader_stop(reader);
    fd_close(&reader->wake_fd);
    capture_deinit(&reader->capture);
    pthread_mutex_destroy(&reader->lock);
    switch_peek_deinit(&reader->peek);
    buf_deinit(&reader->current);
    VEC_FREE(&reader->unpublished);
    VEC_FREE(&reader->published);
    free(reader);
}
