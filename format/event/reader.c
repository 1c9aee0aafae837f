#include "format/event/reader.h"

#include "format/base/pool.h"
#include "format/event/codec/event_codec.h"

struct reader {
    struct event_sink *sink;
    struct event_codec codec;
    uint64_t samples_passed; /* read or known to be missing */
    uint64_t unreadable_bytes;
};

static void reader_deinit(struct reader *reader)
{
    event_codec_restart(&reader->codec);
}

static struct error *send_gap(struct reader *reader, uint64_t samples, bool at_end)
{
    if (!reader->unreadable_bytes && !samples)
        return NULL;
    const struct event event = {
        .kind = EVENT_GAP,
        .gap = {.bytes = reader->unreadable_bytes, .samples = samples, .at_end = at_end},
    };
    reader->unreadable_bytes = 0;
    reader->samples_passed += samples;
    return event_send(reader->sink, &event);
}

static struct error *send_records(struct reader *reader, const struct buf *chunk)
{
    event_codec_restart(&reader->codec);
    struct cursor records = cursor_over(chunk->bytes, chunk->size);
    while (records.left) {
        const size_t left = records.left;
        struct event event;
        if (event_decode(&reader->codec, &records, &event)) {
            reader->samples_passed += event.kind == EVENT_SAMPLE;
            TRY(event_send(reader->sink, &event));
        } else if (records.failed) {
            reader->unreadable_bytes += left;
        }
    }
    const struct strtab *notes = &reader->codec.samples.notes;
    for (uint32_t i = 1; i < strtab_count(notes); i++)
        TRY(event_send_note(reader->sink, 0, "%s", strtab_text(notes, i)));
    return NULL;
}

/* Inflates the next chunk on another thread, while the last one is in use. */
struct read_ahead {
    struct job job;
    struct pool *pool;
    struct input *input;
    struct chunk next, current;
    uint64_t skipped;
    bool found;
};

static void read_next(struct job *job)
{
    struct read_ahead *ahead = CONTAINER_OF(job, struct read_ahead, job);
    ahead->found = container_read_chunk(ahead->input, &ahead->next, &ahead->skipped);
}

static void read_ahead_deinit(struct read_ahead *ahead)
{
    pool_destroy(ahead->pool);
    buf_deinit(&ahead->next.records);
    buf_deinit(&ahead->current.records);
}

/* False at the end of the input. */
static bool advance(struct read_ahead *ahead, uint64_t *unreadable_bytes)
{
    pool_wait(ahead->pool);
    *unreadable_bytes += ahead->skipped;
    if (!ahead->found)
        return false;
    const struct chunk used = ahead->current;
    ahead->current = ahead->next;
    ahead->next = used;
    pool_submit(ahead->pool, &ahead->job);
    return true;
}

struct error *recording_read(struct input *input, const struct container_header *header,
                             bool with_samples, struct event_sink *sink)
{
    CLEANUP(reader_deinit)
    struct reader reader = {
        .sink = sink,
        .codec = {.samples.stacks.arch = header->arch, .skips_samples = !with_samples}};
    /* A read from a pipe might never return, so it is left to this thread. */
    const size_t helpers = input->size && usable_cpu_count() > 1;
    CLEANUP(read_ahead_deinit)
    struct read_ahead ahead = {.job.run = read_next, .pool = pool_create(helpers), .input = input};
    read_next(&ahead.job);
    while (advance(&ahead, &reader.unreadable_bytes)) {
        TRY(send_gap(&reader, excess(ahead.current.samples_before, reader.samples_passed), false));
        TRY(send_records(&reader, &ahead.current.records));
    }
    if (input->read_error)
        return error_os(input->read_error, "cannot read the file");
    return send_gap(&reader, 0, true);
}

struct error *recording_read_relayed(const struct buf *records, const struct arch *arch,
                                     struct event_sink *sink)
{
    CLEANUP(reader_deinit) struct reader reader = {.sink = sink, .codec.samples.stacks.arch = arch};
    return send_records(&reader, records);
}
