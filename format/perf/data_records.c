#include "format/perf/data_records.h"

#include "format/base/compress.h"
#include "format/perf/deferred_chains.h"
#include "format/perf/readings.h"

/* Beyond this, a file without rounds has its older half taken as settled. */
#define MAX_QUEUED_BYTES (512 * MIB)

enum {
    FIRST_OF_PERFS_OWN = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_END_OF_ROUND = 68,
    RECORD_AUXILIARY_DATA = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_ALIGNED = 83,
};

struct queue_entry {
    uint64_t time;
    struct kept_record *queued;
};

struct record_reader {
    struct perf_header *header;
    struct perf_consumer *consumer;
    struct perf_summary *summary;
    VEC(struct queue_entry) queue;
    size_t queued_bytes;
    uint64_t latest_time, settled_time;
    struct unzstd_stream *decompressor;
    struct buf inflated; /* ends in a part of a record, or is empty */
    u64_vec aligned;
    struct counter_readings readings[UNWANTED_STREAM + 1]; /* by source */
    struct deferred_chains chains;
};

static void record_reader_deinit(struct record_reader *reader)
{
    VEC_FOR (entry, &reader->queue)
        free(entry->queued);
    VEC_FREE(&reader->queue);
    VEC_FREE(&reader->aligned);
    for (size_t i = 0; i < ARRAY_SIZE(reader->readings); i++)
        counter_readings_deinit(&reader->readings[i]);
    deferred_chains_deinit(&reader->chains);
    unzstd_stream_destroy(reader->decompressor);
    buf_deinit(&reader->inflated);
}

static struct error *send_oldest(struct record_reader *reader, size_t count)
{
    struct error *error = NULL;
    for (size_t i = 0; i < count; i++) {
        struct kept_record *queued = reader->queue.items[i].queued;
        reader->queued_bytes -= queued->size;
        if (error)
            free(queued);
        else
            error = deferred_chains_take(&reader->chains, queued);
    }
    VEC_SPLICE(&reader->queue, 0, count, 0);
    return error;
}

/* In each round perf empties every CPU's ring, so none still holds what is older than the last. */
static struct error *end_round(struct record_reader *reader)
{
    VEC_SORT_BY(&reader->queue, time);
    const size_t count = VEC_COUNT_UP_TO(&reader->queue, time, reader->settled_time);
    reader->settled_time = reader->latest_time;
    return send_oldest(reader, count);
}

static size_t index_of(const struct record_reader *reader, const struct perf_stream *stream)
{
    return (size_t)(stream - reader->header->streams.items);
}

static size_t source_of(const struct record_reader *reader, const struct perf_stream *stream)
{
    return reader->consumer->source_of(reader->consumer, index_of(reader, stream));
}

static void count_sample(const struct record_reader *reader, const struct perf_stream *stream)
{
    VEC_EXTEND_TO(&reader->summary->sample_counts, index_of(reader, stream) + 1);
    reader->summary->sample_counts.items[index_of(reader, stream)]++;
}

static struct error *enqueue(struct record_reader *reader, const struct perf_stream *stream,
                             const struct ring_record *record)
{
    struct kept_record *queued = keep_record(record, index_of(reader, stream));
    VEC_PUSH(&reader->queue, {record->event.time, queued});
    reader->latest_time = MAX(reader->latest_time, record->event.time);
    reader->queued_bytes += queued->size;
    if (reader->queued_bytes < MAX_QUEUED_BYTES)
        return NULL;
    VEC_SORT_BY(&reader->queue, time);
    return send_oldest(reader, reader->queue.count / 2 + 1);
}

/* Where a group's leader samples for all, each member that has counted since gets a sample. */
static struct error *take_counts(struct record_reader *reader, const struct perf_stream *leader,
                                 struct ring_record *record, bool samples_for_all)
{
    struct perf_count count;
    for (size_t i = 0; perf_count_at(&leader->layout, record->counts, i, &count); i++) {
        const struct perf_stream *member = perf_header_stream_with_id(reader->header, count.id);
        if (!member)
            continue;
        const size_t source = source_of(reader, member);
        const uint64_t since =
            counter_readings_add(&reader->readings[source], leader, record->event.tid, &count);
        if (!samples_for_all || !since)
            continue;
        count_sample(reader, member);
        record->event.sample.weight = since;
        if (source != UNWANTED_STREAM)
            TRY(enqueue(reader, member, record));
    }
    return NULL;
}

static bool reads_group(const struct perf_layout *layout)
{
    return layout->sample_type & PERF_SAMPLE_READ && layout->read_format & PERF_FORMAT_GROUP &&
           layout->read_format & PERF_FORMAT_ID;
}

static struct error *take_kernels(struct record_reader *reader, uint32_t type, struct cursor bytes)
{
    const struct perf_stream *stream = perf_header_stream_of(reader->header, bytes);
    const bool is_sample = stream && type == PERF_RECORD_SAMPLE;
    const bool is_of_group = is_sample && reads_group(&stream->layout);
    if (is_sample && !is_of_group) {
        count_sample(reader, stream);
        if (source_of(reader, stream) == UNWANTED_STREAM)
            return NULL;
    }
    if ((uintptr_t)bytes.at % 8) { /* compressed records have any length */
        VEC_RESERVE(&reader->aligned, bytes.left / 8 + 1);
        bytes.at = memcpy(reader->aligned.items, bytes.at, bytes.left);
    }
    struct ring_record record;
    if (!stream || !ring_record_parse(&stream->layout, bytes, &record)) {
        reader->summary->gap.bytes += bytes.left;
        reader->summary->gap.samples += type == PERF_RECORD_SAMPLE;
        return NULL;
    }
    if (record.counts.left)
        TRY(take_counts(reader, stream, &record, is_of_group));
    const bool matters = record.kind == PERF_EVENT || record.kind == PERF_LOST ||
                         record.kind == PERF_THROTTLE || record.kind == PERF_USER_CHAIN;
    return matters && !is_of_group ? enqueue(reader, stream, &record) : NULL;
}

static struct perf_event_header header_of(struct cursor bytes)
{
    struct perf_event_header header;
    cursor_copy(&bytes, &header, sizeof header);
    return header;
}

static struct error *take_plain(struct record_reader *reader, struct cursor bytes)
{
    const struct perf_event_header header = header_of(bytes);
    if (header.type < FIRST_OF_PERFS_OWN)
        return take_kernels(reader, header.type, bytes);
    perf_header_take(reader->header, header.type, header.misc, cursor_at(bytes, sizeof header));
    return header.type == RECORD_END_OF_ROUND ? end_round(reader) : NULL;
}

/* All compressed records are one stream, which pays no heed to where the records in it end. */
static struct error *take_compressed(struct record_reader *reader, struct cursor packed)
{
    for (bool more = true; more;) {
        TRY(error_context(
            unzstd_stream_step(&reader->decompressor, &packed, &reader->inflated, &more),
            "a compressed perf.data"));
        struct cursor rest = cursor_over(reader->inflated.bytes, reader->inflated.size);
        for (struct perf_event_header header;
             rest.left >= sizeof header && (header = header_of(rest)).size <= rest.left;) {
            if (header.size < sizeof header)
                return error_new("the compressed data of this perf.data is damaged");
            TRY(take_plain(reader, cursor_part(&rest, header.size)));
        }
        reader->inflated.size = rest.left;
        if (rest.left)
            memmove(reader->inflated.bytes, rest.at, rest.left);
    }
    return NULL;
}

/* `extra` is the size of the data that follows some records, outside their own size. */
static struct error *take(struct record_reader *reader, struct cursor bytes, uint64_t *extra)
{
    const struct perf_event_header header = header_of(bytes);
    struct cursor body = cursor_at(bytes, sizeof header);
    *extra = header.type == RECORD_TRACING_DATA     ? cursor_u32(&body)
             : header.type == RECORD_AUXILIARY_DATA ? cursor_u64(&body)
                                                    : 0;
    if (header.type == RECORD_COMPRESSED_ALIGNED)
        body = cursor_part(&body, cursor_u64(&body));
    return header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED_ALIGNED
               ? take_compressed(reader, body)
               : take_plain(reader, bytes);
}

struct error *perf_records_read(struct perf_header *header, struct input *input,
                                struct perf_consumer *consumer, struct perf_summary *summary)
{
    CLEANUP(record_reader_deinit)
    struct record_reader reader = {
        .header = header, .consumer = consumer, .summary = summary, .chains.sink = &consumer->sink};
    struct gap_event *gap = &summary->gap;
    const uint64_t start = input->position,
                   size = header->data_size ? header->data_size : UINT64_MAX;
    while (input->position - start < size) {
        const size_t record_size =
            header_of(input_peek(input, sizeof(struct perf_event_header))).size;
        const struct cursor bytes = input_peek(input, record_size);
        if (record_size < sizeof(struct perf_event_header) || bytes.left < record_size) {
            /* Nothing marks where a record begins, so the rest is lost. */
            const uint64_t rest = input_discard(input, size - (input->position - start));
            gap->at_end = !gap->bytes && (rest || header->data_size);
            gap->bytes += rest;
            break;
        }
        uint64_t extra;
        TRY(take(&reader, bytes, &extra));
        input_skip(input, record_size);
        input_discard(input, extra);
    }
    if (input->read_error)
        return error_os(input->read_error, "cannot read the file");
    VEC_SORT_BY(&reader.queue, time);
    for (size_t i = 0; i < MAX_SOURCES; i++)
        summary->running_shares[i] = counter_readings_running_share(&reader.readings[i]);
    TRY(send_oldest(&reader, reader.queue.count));
    return deferred_chains_finish(&reader.chains);
}
