#include "format/event/writer.h"

#include "format/base/file.h"

/* Large enough that restarting the deltas costs little, small enough to lose. */
#define CHUNK_TARGET_BYTES MIB

void writer_init(struct writer *writer, int fd, const struct arch *arch)
{
    *writer = (struct writer){
        .fd = fd, .size_limit = UINT64_MAX, .codec.delta.arch = arch, .pool = pool_create(1)};
}

void writer_deinit(struct writer *writer)
{
    pool_destroy(writer->pool);
    event_codec_restart(&writer->codec);
    buf_deinit(&writer->chunk.records);
    buf_deinit(&writer->leaving.chunk.records);
    buf_deinit(&writer->leaving.packed);
}

static void pack_and_write(struct job *job)
{
    struct chunk_job *leaving = CONTAINER_OF(job, struct chunk_job, job);
    struct buf *packed = &leaving->packed;
    if (leaving->header_arch)
        container_add_header(packed, CONTENT_RECORDING, leaving->header_arch);
    container_add_chunk(packed, &leaving->chunk, 1);
    if (packed->size <= leaving->room)
        leaving->write_error = fd_write_all(leaving->fd, packed->bytes, packed->size);
    if (packed->size > leaving->room || leaving->write_error)
        packed->size = 0;
}

static struct error *wait_for_leaving(struct writer *writer)
{
    struct chunk_job *leaving = &writer->leaving;
    pool_wait(writer->pool);
    writer->bytes_written += leaving->packed.size;
    writer->samples_written += leaving->packed.size ? leaving->samples : 0;
    leaving->packed.size = 0;
    return leaving->write_error ? error_os(leaving->write_error, "cannot write the recording")
                                : NULL;
}

/* Begins a new chunk, and leaves the old one to be packed. */
static void end_chunk(struct writer *writer)
{
    struct chunk_job *leaving = &writer->leaving;
    const struct buf spare = leaving->chunk.records;
    *leaving = (struct chunk_job){
        .job.run = pack_and_write,
        .fd = writer->fd,
        .header_arch = writer->bytes_written ? NULL : writer->codec.delta.arch,
        .room = writer->size_limit - MIN(writer->size_limit, writer->bytes_written),
        .samples = writer->pending_samples,
        .chunk = {writer->samples_written, writer->chunk.records},
        .packed = leaving->packed,
    };
    writer->chunk.records = spare;
    writer->chunk.records.size = writer->pending_samples = 0;
    event_codec_restart(&writer->codec);
}

struct error *writer_add(struct writer *writer, const struct event *event,
                         struct code_filter *filter)
{
    event_encode(&writer->codec, event, filter, &writer->chunk.records);
    writer->pending_samples += event->kind == EVENT_SAMPLE;
    if (writer->chunk.records.size < CHUNK_TARGET_BYTES &&
        writer->codec.delta.image_bytes < DELTA_IMAGE_BUDGET &&
        writer->codec.scripts.frame_count < SCRIPT_DELTA_BUDGET)
        return NULL;
    if (writer->relay || writer->size_limit != UINT64_MAX)
        return writer_flush(writer);
    /* Samples are coming fast, so another thread compresses and writes. */
    TRY(wait_for_leaving(writer));
    end_chunk(writer);
    pool_submit(writer->pool, &writer->leaving.job);
    return NULL;
}

struct error *writer_flush(struct writer *writer)
{
    TRY(wait_for_leaving(writer));
    if (writer->chunk.records.size == 0)
        return NULL;
    if (writer->relay) {
        writer->relay->take(writer->relay, &writer->chunk.records);
        writer->samples_written += writer->pending_samples;
        writer->pending_samples = 0;
        event_codec_restart(&writer->codec);
        return NULL;
    }
    end_chunk(writer);
    pack_and_write(&writer->leaving.job);
    return wait_for_leaving(writer);
}
