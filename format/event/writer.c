#include "format/event/writer.h"

#include "format/base/file.h"

static void pack_and_write(struct job *job)
{
    struct chunk_job *leaving = CONTAINER_OF(job, struct chunk_job, job);
    struct buf *packed = &leaving->packed;
    container_add_chunk(packed, &leaving->chunk, 1);
    if (packed->size <= leaving->room)
        leaving->write_error = fd_write_all(leaving->fd, packed->bytes, packed->size);
    if (packed->size > leaving->room || leaving->write_error)
        packed->size = 0;
}

struct error *writer_wait(struct writer *writer)
{
    struct chunk_job *leaving = &writer->leaving;
    pool_wait(writer->pool);
    writer->bytes_written += leaving->packed.size;
    writer->samples_written += leaving->packed.size ? leaving->samples : 0;
    leaving->packed.size = 0;
    return leaving->write_error ? error_os(leaving->write_error, "cannot write the recording")
                                : NULL;
}

static struct error *take(struct chunk_sink *sink, struct encoded_chunk *chunk, bool is_full)
{
    struct writer *writer = CONTAINER_OF(sink, struct writer, sink);
    struct chunk_job *leaving = &writer->leaving;
    TRY(writer_wait(writer));
    const struct buf spare = leaving->chunk.records;
    *leaving = (struct chunk_job){
        .job.run = pack_and_write,
        .fd = writer->fd,
        .room = excess(writer->size_limit, writer->bytes_written),
        .samples = chunk->sample_count,
        .chunk = {writer->samples_written, chunk->records},
        .packed = leaving->packed,
    };
    chunk->records = spare;
    if (!writer->bytes_written)
        container_add_header(&leaving->packed, CONTENT_RECORDING, writer->arch->elf_machine,
                             chunk->features);
    /* When samples come fast, another thread compresses. Under a limit, sizes must be known now. */
    if (is_full && writer->size_limit == UINT64_MAX) {
        pool_submit(writer->pool, &leaving->job);
        return NULL;
    }
    pack_and_write(&leaving->job);
    return writer_wait(writer);
}

void writer_init(struct writer *writer, int fd, const struct arch *arch)
{
    *writer = (struct writer){.sink.take = take,
                              .fd = fd,
                              .arch = arch,
                              .size_limit = UINT64_MAX,
                              .pool = pool_create(1)};
}

void writer_deinit(struct writer *writer)
{
    pool_destroy(writer->pool);
    buf_deinit(&writer->leaving.chunk.records);
    buf_deinit(&writer->leaving.packed);
}
