#include "format/base/compress.h"

#define ZLIB_CONST
#include <zlib.h>

void deflate_all(const struct buf *source, enum deflate_wrapper wrapper, int level, struct buf *out)
{
    const int window_bits = wrapper == WRAP_GZIP ? MAX_WBITS + 16 : MAX_WBITS;
    z_stream stream = {.next_in = source->bytes};
    if (deflateInit2(&stream, level, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    const size_t step = 256 * KIB;
    for (int status = Z_OK; status != Z_STREAM_END;) {
        const size_t left = source->size - stream.total_in;
        stream.avail_in = (uInt)MIN(left, step);
        stream.next_out = buf_room(out, step);
        stream.avail_out = (uInt)step;
        status = deflate(&stream, left <= step ? Z_FINISH : Z_NO_FLUSH);
        out->size += step - stream.avail_out;
    }
    deflateEnd(&stream);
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
