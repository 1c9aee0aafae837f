#include "format/writer.h"

#include "format/base/file.h"

/* Large enough that restarting the deltas costs little, small enough to lose. */
#define CHUNK_TARGET_BYTES MIB

void writer_init(struct writer *writer, int fd, const struct arch *arch)
{
    *writer = (struct writer){.fd = fd, .size_limit = UINT64_MAX, .codec.delta.arch = arch};
}

void writer_deinit(struct writer *writer)
{
    event_codec_restart(&writer->codec);
    buf_deinit(&writer->chunk.records);
    buf_deinit(&writer->packed);
}

struct error *writer_add(struct writer *writer, const struct event *event,
                         struct code_filter *filter)
{
    event_encode(&writer->codec, event, filter, &writer->chunk.records);
    writer->pending_samples += event->kind == EVENT_SAMPLE;
    const bool full = writer->chunk.records.size >= CHUNK_TARGET_BYTES ||
                      writer->codec.delta.image_bytes >= DELTA_IMAGE_BUDGET ||
                      writer->codec.scripts.frame_count >= SCRIPT_DELTA_BUDGET;
    return full ? writer_flush(writer) : NULL;
}

struct error *writer_flush(struct writer *writer)
{
    if (writer->chunk.records.size == 0)
        return NULL;
    if (writer->relay) {
        writer->relay->take(writer->relay, &writer->chunk.records);
        writer->samples_written += writer->pending_samples;
        writer->pending_samples = 0;
        event_codec_restart(&writer->codec);
        return NULL;
    }
    writer->packed.size = 0;
    if (writer->bytes_written == 0)
        container_add_header(&writer->packed, CONTENT_RECORDING, writer->codec.delta.arch);
    writer->chunk.samples_before = writer->samples_written;
    container_add_chunk(&writer->packed, &writer->chunk, 1);

    const uint64_t samples = writer->pending_samples;
    writer->pending_samples = 0;
    writer->chunk.records.size = 0;
    event_codec_restart(&writer->codec);
    if (writer->bytes_written + writer->packed.size > writer->size_limit)
        return NULL;
    const int code = fd_write_all(writer->fd, writer->packed.bytes, writer->packed.size);
    if (code)
        return error_os(code, "cannot write the recording");
    writer->bytes_written += writer->packed.size;
    writer->samples_written += samples;
    return NULL;
}
