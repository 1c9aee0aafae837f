#include "format/event/reader.h"

#include "format/event/codec/event_codec.h"

struct reader {
    struct event_sink *sink;
    struct event_codec codec;
    struct chunk chunk;
    uint64_t samples_passed; /* read or known to be missing */
    uint64_t unreadable_bytes;
};

static void reader_deinit(struct reader *reader)
{
    event_codec_restart(&reader->codec);
    buf_deinit(&reader->chunk.records);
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

struct error *recording_read(struct input *input, const struct container_header *header,
                             bool with_samples, struct event_sink *sink)
{
    CLEANUP(reader_deinit)
    struct reader reader = {
        .sink = sink,
        .codec = {.samples.stacks.arch = header->arch, .skips_samples = !with_samples}};
    for (;;) {
        uint64_t skipped;
        const bool found = container_read_chunk(input, &reader.chunk, &skipped);
        reader.unreadable_bytes += skipped;
        if (!found)
            break;
        TRY(send_gap(&reader, excess(reader.chunk.samples_before, reader.samples_passed), false));
        TRY(send_records(&reader, &reader.chunk.records));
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
