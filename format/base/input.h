/* Buffered reading of a file or a pipe, with look-ahead. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/error.h"

enum gzip_flaw {
    GZIP_SOUND,
    GZIP_CUT,
    GZIP_DAMAGED,
    GZIP_FOLLOWED, /* by bytes that are neither gzip data nor padding */
};

struct input {
    int fd;
    uint64_t size;            /* of a regular file, else 0 */
    uint64_t position;        /* bytes consumed; atomic, for showing progress */
    int read_error;           /* an errno value; the input seems to end there */
    enum gzip_flaw gzip_flaw; /* at which the inflating of this input ended */
    struct buf buffer;
    size_t buffer_start;
};

/* "-" is standard input. On failure there is nothing to close. */
MUST_CHECK struct error *input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* The next `size` bytes, or all that remain. They are valid until the next peek. */
struct cursor input_peek(struct input *input, size_t size);

/* Consumes bytes that were peeked. */
void input_skip(struct input *input, size_t size);

/* Consumes up to `size` bytes, peeked or not, and returns how many there were. */
uint64_t input_discard(struct input *input, uint64_t size);

bool input_is_gzipped(struct input *input);

/* These replace an input, of which nothing has been consumed, by a temporary regular file. */
MUST_CHECK struct error *input_spool(struct input *input); /* does nothing to a regular file */
MUST_CHECK struct error *input_gunzip(struct input *input, uint64_t limit); /* up to any flaw */

/* A second reader of the same regular file, from its start. False for a pipe. */
bool input_reopen(const struct input *input, struct input *again);
