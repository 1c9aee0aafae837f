/* The outer layer of sprof's files: a header, then checksummed zlib chunks. */
#pragma once

#include "format/arch/arch.h"
#include "format/base/input.h"

#define CONTAINER_VERSION 1
#define MAX_CHUNK_BYTES (256 * MIB)

enum container_content {
    CONTENT_RECORDING = 1,
    CONTENT_PACKED = 2,
};

struct container_header {
    uint16_t version;
    enum container_content content;
    const struct arch *arch;
};

struct chunk {
    uint64_t samples_before; /* in all earlier chunks */
    struct buf records;
};

void container_add_header(struct buf *out, enum container_content content, const struct arch *arch);
void container_add_chunk(struct buf *out, const struct chunk *chunk, int zlib_level);

bool container_may_begin(struct cursor start);

/* The error says whether the file is empty, foreign, newer, cut or damaged. */
MUST_CHECK struct error *container_read_header(struct input *input,
                                               struct container_header *header);

/* Reads the next sound chunk, if any. `skipped` is the bytes before it that were not sound. */
bool container_read_chunk(struct input *input, struct chunk *chunk, uint64_t *skipped);
