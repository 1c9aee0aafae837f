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

/* What a file uses that release 0.1.0 would misread. A reader refuses unknown bits. */
enum container_feature {
    FEATURE_SOURCES = 1 << 0,     /* a recording lists its sources */
    FEATURE_VALUE_ROLES = 1 << 1, /* a packed file says what its values are */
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

void container_add_header(struct buf *out, enum container_content content, uint16_t elf_machine,
                          uint32_t features);
void container_add_chunk(struct buf *out, const struct chunk *chunk, int zlib_level);

bool container_may_begin(struct cursor start);

/* The error says whether the file is empty, foreign, newer, cut or damaged. */
MUST_CHECK struct error *container_read_header(struct input *input,
                                               struct container_header *header);

/* Reads the next sound chunk, if any. `skipped` is the bytes before it that were not sound. */
bool container_read_chunk(struct input *input, struct chunk *chunk, uint64_t *skipped);
