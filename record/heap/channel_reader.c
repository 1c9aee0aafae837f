#include "record/heap/channel_reader.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/pool.h"
#include "record/host/scheduling.h"
#include "record/proc/procfs.h"
#include "record/proc/time_namespace.h"

#define SIZE_INTERVAL (40 * MILLISECOND)
#define MAX_KNOWN_THREADS 4096
/* From a record's time until it can be seen, unless its thread is preempted. */
#define WRITING_TIME MILLISECOND

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)

struct channel_reader {
    struct heap_channel *channel;
    uint32_t pid, source;
    bool has_own_ids; /* it is in another PID namespace */
    int64_t clock_offset;
    pthread_t thread;

    /* The thread's own. What the channel says of the tails is only a copy. */
    struct capture *capture;
    struct idmap outer_tids;
    u64_vec words;
    uint64_t next_size_reading;

    /* Atomic. */
    uint64_t ring_tail, frees_tail, dropped_bytes;
    uint64_t progress, most_resident;
    bool is_stopping;
};

static void wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static void ring_doorbell(struct channel_reader *reader)
{
    __atomic_add_fetch(&reader->channel->doorbell, 1, __ATOMIC_SEQ_CST);
    wake(&reader->channel->doorbell);
}

static uint64_t time_of(const struct channel_reader *reader, uint64_t stamp)
{
    const uint64_t now = clock_now(), time = time_shifted(stamp, -reader->clock_offset);
    return MIN(time, now);
}

static void copy_out(const struct channel_reader *reader, uint64_t position, void *target,
                     size_t size)
{
    const size_t start = position % HEAP_RING_BYTES, first = MIN(size, HEAP_RING_BYTES - start);
    memcpy(target, (const uint8_t *)reader->channel->ring + start, first);
    memcpy((uint8_t *)target + first, reader->channel->ring, size - first);
}

/* 0 if the process has no such thread, as when it has ended. */
static uint32_t outer_tid(struct channel_reader *reader, uint32_t inner)
{
    if (reader->outer_tids.count == MAX_KNOWN_THREADS)
        idmap_clear(&reader->outer_tids);
    if (!idmap_get(&reader->outer_tids, inner))
        idmap_put(&reader->outer_tids, inner, procfs_outer_tid(reader->pid, inner) + UINT64_C(1));
    return (uint32_t)(idmap_get(&reader->outer_tids, inner) - 1);
}

static void read_size(struct channel_reader *reader)
{
    const uint64_t size = procfs_most_resident(reader->pid);
    STORE(reader->most_resident, MAX(size, reader->most_resident));
    reader->next_size_reading = clock_now() + SIZE_INTERVAL;
}

static void take_registers(const struct channel_reader *reader, uint64_t position,
                           struct sample_event *sample)
{
    struct heap_registers registers;
    copy_out(reader, position, &registers, sizeof registers);
    for (size_t i = 0; i < MIN(arch_native()->register_count, HEAP_REGISTERS); i++)
        sample->registers[i] = registers.by_dwarf_number[i];
    capture_begin_stack(sample);
}

/* False if the thread has given up waiting, so that what was read of it may be of any moment. */
static bool serve(struct heap_seat *seat, uint64_t stack_top)
{
    seat->stack_top = stack_top;
    uint32_t state = SEAT_WAITING;
    const bool still_waits = __atomic_compare_exchange_n(&seat->state, &state, SEAT_SERVED, false,
                                                         __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (still_waits)
        wake(&seat->state);
    else
        STORE(seat->state, SEAT_FREE);
    return still_waits;
}

static uint64_t top_of_own_stack(const struct sample_event *sample)
{
    const uint32_t doubts =
        SAMPLE_FOREIGN_STACK | SAMPLE_CUT_BOUND | SAMPLE_CUT_DENIED | SAMPLE_CUT_MOVED;
    return sample->region_count == 1 && !(sample->flags & doubts)
               ? stack_region_end(sample->regions)
               : 0;
}

/* False if there is no stack to be had. */
static bool find_stack(struct channel_reader *reader, uint64_t position,
                       const struct heap_record *record, struct event *event)
{
    const size_t head_size = sizeof *record + sizeof(struct heap_registers);
    if (record->length < head_size)
        return false;
    take_registers(reader, position + sizeof *record, &event->sample);
    if (record->seat) {
        struct heap_seat *seat = &reader->channel->seats[(record->seat - 1) % HEAP_SEATS];
        const bool can_be_read =
            LOAD(seat->state) == SEAT_WAITING && outer_tid(reader, record->tid);
        if (can_be_read)
            capture_complete(reader->capture, event);
        return serve(seat, top_of_own_stack(&event->sample)) && can_be_read;
    }
    const size_t count = (record->length - head_size) / 8;
    VEC_RESERVE(&reader->words, count + 1);
    copy_out(reader, position + head_size, reader->words.items, 8 * count);
    event->sample.regions[0].words = reader->words.items;
    event->sample.regions[0].word_count = count;
    return event->sample.region_count;
}

static void take_record(struct channel_reader *reader, uint64_t position,
                        const struct heap_record *record)
{
    if (record->kind == HEAP_FAREWELL) {
        read_size(reader);
        if (record->seat)
            serve(&reader->channel->seats[(record->seat - 1) % HEAP_SEATS], 0);
        return;
    }
    const bool is_mapping = record->kind == HEAP_MAPPING;
    const uint32_t tid = reader->has_own_ids ? outer_tid(reader, record->tid) : record->tid;
    const struct event bare = {
        .kind = EVENT_SAMPLE,
        .pid = reader->pid,
        .tid = tid ? tid : reader->pid,
        .time = time_of(reader, record->time),
        .sample = {.weight = record->weight,
                   .source = reader->source + is_mapping,
                   .block = {is_mapping ? 0 : record->block, MAX(record->size, UINT64_C(1))}}};
    struct event event = bare;
    if (!find_stack(reader, position, record, &event)) {
        event = bare;
        event.sample.flags = SAMPLE_UNSAMPLED;
    }
    if (capture_has_room(reader->capture))
        capture_push(reader->capture, &event, (struct event_notes){0});
}

/* Whether it has come to `head`. A record may be reserved and not yet written. */
static bool read_ring(struct channel_reader *reader, uint64_t head)
{
    struct heap_channel *channel = reader->channel;
    for (uint64_t at = reader->ring_tail; at != head;) {
        const uint64_t *stamp = &channel->ring[at % HEAP_RING_BYTES / 8];
        if (head - at > HEAP_RING_BYTES || LOAD(*stamp) != (at ^ channel->key))
            return false;
        struct heap_record record;
        copy_out(reader, at, &record, sizeof record);
        if (record.length < sizeof record || record.length % 8 || record.length > head - at)
            return false;
        take_record(reader, at, &record);
        at += record.length;
        STORE(reader->ring_tail, at);
        STORE(channel->ring_tail, at);
    }
    return true;
}

static void read_frees(struct channel_reader *reader, uint64_t head)
{
    for (uint64_t at = reader->frees_tail; at != head && head - at <= HEAP_MAX_BLOCKS;) {
        struct heap_free *entry = &reader->channel->frees[at % HEAP_MAX_BLOCKS];
        const uint64_t number = LOAD(entry->block);
        if (!number)
            break;
        event_queue_push(&reader->capture->feed->queue,
                         &(struct event){.kind = EVENT_FREE,
                                         .pid = reader->pid,
                                         .tid = reader->pid,
                                         .time = time_of(reader, entry->time),
                                         .block_number = (uint32_t)number},
                         NULL);
        entry->block = 0;
        STORE(reader->frees_tail, ++at);
        STORE(reader->channel->frees_tail, at);
    }
}

static void tell_of_dropped(struct channel_reader *reader, uint64_t time)
{
    const uint64_t dropped = LOAD(reader->channel->dropped_bytes);
    struct event event = {.kind = EVENT_SAMPLE,
                          .pid = reader->pid,
                          .tid = reader->pid,
                          .time = time,
                          .sample = {.weight = excess(dropped, reader->dropped_bytes),
                                     .flags = SAMPLE_UNSAMPLED,
                                     .source = reader->source}};
    STORE(reader->dropped_bytes, dropped);
    if (event.sample.weight && capture_has_room(reader->capture))
        capture_push(reader->capture, &event, (struct event_notes){0});
}

/* A free is taken only once every allocation that was sent before it has been. */
static void read_all(struct channel_reader *reader)
{
    const uint64_t began = clock_now(), frees_head = LOAD(reader->channel->frees_head);
    if (read_ring(reader, LOAD(reader->channel->ring_head)))
        read_frees(reader, frees_head);
    tell_of_dropped(reader, began);
    if (began >= reader->next_size_reading)
        read_size(reader);
    STORE(reader->progress, began - WRITING_TIME);
}

static void *run(void *argument)
{
    struct channel_reader *reader = argument;
    struct heap_channel *channel = reader->channel;
    pthread_setname_np(pthread_self(), "sprof-heap");
    schedule_promptly();
    for (bool is_last = false; !is_last;) {
        const uint32_t rings = LOAD(channel->doorbell);
        is_last = LOAD(reader->is_stopping);
        read_all(reader);
        STORE(channel->is_asleep, true);
        /* The process could keep the word from changing. */
        if (!is_last)
            syscall(SYS_futex, &channel->doorbell, FUTEX_WAIT, rings,
                    &(struct timespec){.tv_sec = 1}, NULL, 0);
        STORE(channel->is_asleep, false);
    }
    return NULL;
}

/* Without the seal, the process could shorten the file under the reader. */
static struct heap_channel *map_channel(int fd)
{
    struct stat file;
    const int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) ||
        file.st_size != sizeof(struct heap_channel))
        return NULL;
    struct heap_channel *channel =
        mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (channel != MAP_FAILED && channel->protocol == HEAP_PROTOCOL)
        return channel;
    if (channel != MAP_FAILED)
        munmap(channel, sizeof *channel);
    return NULL;
}

static void close_channel(struct heap_channel *channel)
{
    STORE(channel->is_closed, true);
    for (size_t i = 0; i < HEAP_SEATS; i++)
        if (LOAD(channel->seats[i].state) == SEAT_WAITING)
            wake(&channel->seats[i].state);
    munmap(channel, sizeof *channel);
}

struct channel_reader *channel_reader_create(int fd, uint32_t pid, struct capture *capture,
                                             uint32_t source, bool is_paused)
{
    struct heap_channel *channel = map_channel(fd);
    if (!channel)
        return NULL;
    STORE(channel->is_paused, is_paused);
    AUTO_FREE struct channel_reader *reader = NEW(struct channel_reader);
    *reader = (struct channel_reader){.channel = channel,
                                      .pid = pid,
                                      .source = source,
                                      .has_own_ids = channel->pid != pid,
                                      .clock_offset =
                                          time_namespace_offset(pid) - time_namespace_own_offset(),
                                      .capture = capture};
    if (thread_start(&reader->thread, run, reader) == 0)
        return TAKE(reader);
    close_channel(channel);
    return NULL;
}

uint64_t channel_reader_destroy(struct channel_reader *reader)
{
    STORE(reader->is_stopping, true);
    ring_doorbell(reader);
    pthread_join(reader->thread, NULL);
    close_channel(reader->channel);
    read_size(reader);
    const uint64_t most_resident = reader->most_resident;
    idmap_deinit(&reader->outer_tids);
    VEC_FREE(&reader->words);
    free(reader);
    return most_resident;
}

uint64_t channel_reader_opened_at(const struct channel_reader *reader)
{
    return time_of(reader, reader->channel->opened_at);
}

void channel_reader_set_paused(struct channel_reader *reader, bool paused)
{
    STORE(reader->channel->is_paused, paused);
}

void channel_reader_want_waiting(struct channel_reader *reader)
{
    STORE(reader->channel->wants_waiting, true);
}

uint64_t channel_reader_progress(struct channel_reader *reader)
{
    const struct heap_channel *channel = reader->channel;
    const uint64_t now = clock_now();
    if (LOAD(channel->ring_head) == LOAD(reader->ring_tail) &&
        LOAD(channel->frees_head) == LOAD(reader->frees_tail) &&
        LOAD(channel->dropped_bytes) == LOAD(reader->dropped_bytes))
        return now - WRITING_TIME;
    ring_doorbell(reader);
    return LOAD(reader->progress);
}

uint64_t channel_reader_most_resident(const struct channel_reader *reader)
{
    return LOAD(reader->most_resident);
}
