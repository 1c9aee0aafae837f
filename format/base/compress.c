#include "format/base/compress.h"

#define ZLIB_CONST
#include <zlib.h>

#include "config.h"

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif
#ifdef HAVE_LZMA
#include <lzma.h>
#endif
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#define STEP (256 * KIB)

struct gzip_writer {
    z_stream stream;
    struct output *out;
};

static struct gzip_writer *create_writer(enum deflate_wrapper wrapper, int level,
                                         struct output *out)
{
    const int window_bits = wrapper == WRAP_GZIP ? MAX_WBITS + 16 : MAX_WBITS;
    struct gzip_writer *writer = NEW(struct gzip_writer);
    writer->out = out;
    if (deflateInit2(&writer->stream, level, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY))
        out_of_memory();
    return writer;
}

struct gzip_writer *gzip_writer_create(int level, struct output *out)
{
    return create_writer(WRAP_GZIP, level, out);
}

static void gzip_step(struct gzip_writer *writer, int flush)
{
    do {
        writer->stream.next_out = buf_room(&writer->out->buf, STEP);
        writer->stream.avail_out = (uInt)STEP;
        deflate(&writer->stream, flush);
        writer->out->buf.size += STEP - writer->stream.avail_out;
        output_spill(writer->out);
    } while (!writer->stream.avail_out);
}

void gzip_writer_add(struct gzip_writer *writer, const struct buf *part)
{
    for (size_t done = 0; done < part->size; done += STEP) {
        writer->stream.next_in = part->bytes + done;
        writer->stream.avail_in = (uInt)MIN(part->size - done, STEP);
        gzip_step(writer, Z_NO_FLUSH);
    }
}

void gzip_writer_finish(struct gzip_writer *writer)
{
    gzip_step(writer, Z_FINISH);
    deflateEnd(&writer->stream);
    free(writer);
}

#ifdef HAVE_LIBDEFLATE
void deflate_all(const struct buf *source, enum deflate_wrapper wrapper, int level, struct buf *out)
{
    struct libdeflate_compressor *state = libdeflate_alloc_compressor(level);
    if (!state)
        out_of_memory();
    const size_t room = libdeflate_gzip_compress_bound(state, source->size);
    out->size += (wrapper == WRAP_GZIP ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
        state, source->bytes, source->size, buf_room(out, room), room);
    libdeflate_free_compressor(state);
}

bool inflate_exact(struct cursor source, uint8_t *out, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    if (!state)
        out_of_memory();
    const bool is_sound = libdeflate_zlib_decompress(state, source.at, source.left, out, size,
                                                     NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return is_sound;
}

uint32_t checksum(uint32_t crc, const uint8_t *bytes, size_t size)
{
    return size ? libdeflate_crc32(crc, bytes, size) : crc;
}
#else
void deflate_all(const struct buf *source, enum deflate_wrapper wrapper, int level, struct buf *out)
{
    struct output memory = {.fd = OUTPUT_IN_MEMORY, .buf = *out};
    struct gzip_writer *writer = create_writer(wrapper, level, &memory);
    gzip_writer_add(writer, source);
    gzip_writer_finish(writer);
    *out = memory.buf;
}

bool inflate_exact(struct cursor source, uint8_t *out, size_t size)
{
    uLongf produced = size;
    return uncompress(out, &produced, source.at, source.left) == Z_OK && produced == size;
}

uint32_t checksum(uint32_t crc, const uint8_t *bytes, size_t size)
{
    return size ? (uint32_t)crc32_z(crc, bytes, size) : crc;
}
#endif

#ifdef HAVE_ZSTD
struct unzstd_stream {
    ZSTD_DStream *state;
    bool is_inside_frame;
};

void unzstd_stream_destroy(struct unzstd_stream *stream)
{
    if (stream)
        ZSTD_freeDStream(stream->state);
    free(stream);
}

struct error *unzstd_stream_step(struct unzstd_stream **stream, struct cursor *source,
                                 struct buf *out, bool *more)
{
    if (!*stream) {
        *stream = NEW(struct unzstd_stream);
        (*stream)->state = ZSTD_createDStream();
        if (!(*stream)->state)
            out_of_memory();
    }
    ZSTD_inBuffer in = {source->at, source->left, 0};
    ZSTD_outBuffer room = {buf_room(out, STEP), STEP, 0};
    const size_t status = ZSTD_decompressStream((*stream)->state, &room, &in);
    cursor_take(source, in.pos);
    out->size += room.pos;
    (*stream)->is_inside_frame = status;
    *more = source->left || (status && room.pos == STEP);
    return ZSTD_isError(status) ? error_new("its zstd data is damaged") : NULL;
}
#else
struct unzstd_stream {
    bool is_inside_frame;
};

void unzstd_stream_destroy(struct unzstd_stream *stream)
{
    free(stream);
}

struct error *unzstd_stream_step(struct unzstd_stream **stream, struct cursor *source,
                                 struct buf *out, bool *more)
{
    (void)stream, (void)source, (void)out, (void)more;
    return error_new("it needs libzstd, which this sprof was built without");
}
#endif

struct error *unzstd_all(struct cursor source, size_t limit, struct buf *out)
{
    struct unzstd_stream *stream = NULL;
    struct error *error = NULL;
    const size_t start = out->size;
    for (bool more = true; more && !error && out->size - start <= limit;)
        error = unzstd_stream_step(&stream, &source, out, &more);
    if (!error && (stream->is_inside_frame || out->size - start > limit))
        error = error_new("its zstd data is damaged");
    unzstd_stream_destroy(stream);
    return error;
}

struct error *unxz_all(struct cursor source, size_t limit, struct buf *out)
{
#ifdef HAVE_LZMA
    lzma_stream stream = {.next_in = source.at, .avail_in = source.left};
    lzma_ret status = lzma_stream_decoder(&stream, 256 * MIB, 0);
    while (status == LZMA_OK && stream.total_out <= limit) {
        stream.next_out = buf_room(out, STEP);
        stream.avail_out = STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        out->size += STEP - stream.avail_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? NULL : error_new("its xz data is damaged");
#else
    (void)source, (void)limit, (void)out;
    return error_new("it needs liblzma, which this sprof was built without");
#endif
}
