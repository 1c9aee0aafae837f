/* Compression. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/error.h"
#include "format/base/output.h"

enum deflate_wrapper {
    WRAP_ZLIB,
    WRAP_GZIP,
};

/* Appends to `out`. `level` is zlib's, from 1 (fast) to 9. */
void deflate_all(const struct buf *source, enum deflate_wrapper wrapper, int level,
                 struct buf *out);

/* Writes one gzip member in parts, so that its contents need never be in memory at once. */
struct gzip_writer;
struct gzip_writer *gzip_writer_create(int level, struct output *out);
void gzip_writer_add(struct gzip_writer *writer, const struct buf *part);
void gzip_writer_finish(struct gzip_writer *writer); /* and destroys it */

/* False unless the zlib stream holds exactly `size` bytes. */
bool inflate_exact(struct cursor source, uint8_t *out, size_t size);

/* These append at most `limit` bytes. They fail if sprof was built without the library. */
MUST_CHECK struct error *unzstd_all(struct cursor source, size_t limit, struct buf *out);
MUST_CHECK struct error *unxz_all(struct cursor source, size_t limit, struct buf *out);

/* A zstd stream that comes in parts. NULL stands for a new one. */
struct unzstd_stream;
void unzstd_stream_destroy(struct unzstd_stream *stream);

/* Consumes some of `source` and appends a bounded amount. Call it again as long as `*more`. */
MUST_CHECK struct error *unzstd_stream_step(struct unzstd_stream **stream, struct cursor *source,
                                            struct buf *out, bool *more);

/* zlib's CRC-32, continuing from `crc`, which starts at 0. */
uint32_t checksum(uint32_t crc, const uint8_t *bytes, size_t size);
