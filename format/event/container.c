#include "format/event/container.h"

#include <time.h>

#include "format/base/compress.h"

static const uint8_t file_magic[8] = {0x89, 'S', 'P', 'R', 'O', 'F', '\r', '\n'};
static const uint8_t chunk_magic[4] = {0xc5, 'C', 'H', 'K'};

enum {
    FILE_HEADER_SIZE = 24,
    CHUNK_HEADER_SIZE = 28,
    CHECKSUM_SIZE = 4,
    KNOWN_FEATURES = FEATURE_SOURCES | FEATURE_VALUE_ROLES,
    MAX_DEFLATE_RATIO = 1040,
};

static void add_checksum_from(struct buf *out, size_t start)
{
    buf_add_fixed(out, checksum(0, out->bytes + start, out->size - start), CHECKSUM_SIZE);
}

/* Whether a whole header ends in the checksum of the rest. */
static bool header_is_sound(struct cursor header)
{
    const size_t covered = header.left - CHECKSUM_SIZE;
    const uint32_t actual = checksum(0, cursor_take(&header, covered), covered);
    return cursor_u32(&header) == actual;
}

void container_add_header(struct buf *out, enum container_content content, uint16_t elf_machine,
                          uint32_t features)
{
    const size_t start = out->size;
    buf_add(out, file_magic, sizeof file_magic);
    buf_add_fixed(out, CONTAINER_VERSION, 2);
    buf_add_fixed(out, content, 2);
    buf_add_fixed(out, elf_machine, 2);
    buf_add_fixed(out, CLOCK_MONOTONIC, 2);
    buf_add_fixed(out, features, 4);
    add_checksum_from(out, start);
}

void container_add_chunk(struct buf *out, const struct chunk *chunk, int zlib_level)
{
    AUTO_BUF struct buf packed = {0};
    deflate_all(&chunk->records, WRAP_ZLIB, zlib_level, &packed);
    const size_t start = out->size;
    buf_add(out, chunk_magic, sizeof chunk_magic);
    buf_add_fixed(out, packed.size, 4);
    buf_add_fixed(out, chunk->records.size, 4);
    buf_add_fixed(out, chunk->samples_before, 8);
    buf_add_fixed(out, checksum(0, packed.bytes, packed.size), 4);
    add_checksum_from(out, start);
    buf_add(out, packed.bytes, packed.size);
}

bool container_may_begin(struct cursor start)
{
    return start.left && memcmp(start.at, file_magic, MIN(start.left, sizeof file_magic)) == 0;
}

static struct error *check_magic(struct cursor bytes)
{
    if (bytes.left == 0)
        return error_new("the file is empty");
    if (!container_may_begin(bytes))
        return error_new("not an sprof recording, perf.data, pprof or folded text; make one with "
                         "'sprof record'");
    if (bytes.left < FILE_HEADER_SIZE)
        return error_new("the file is cut short inside its header, and holds no samples");
    return NULL;
}

struct error *container_read_header(struct input *input, struct container_header *header)
{
    const struct cursor whole = input_peek(input, FILE_HEADER_SIZE);
    if (input->read_error)
        return error_os(input->read_error, "cannot read the file");
    TRY(check_magic(whole));
    struct cursor fields = cursor_at(whole, sizeof file_magic);
    header->version = cursor_u16(&fields);
    if (header->version > CONTAINER_VERSION)
        return error_new("written by a newer sprof (format version %u; this one reads up to %u): "
                         "upgrade sprof",
                         header->version, CONTAINER_VERSION);
    if (!header_is_sound(whole))
        return error_new("the file's header is damaged");
    const uint16_t content = cursor_u16(&fields);
    const uint16_t machine = cursor_u16(&fields);
    cursor_u16(&fields); /* the clock: only differences of times are used */
    const uint32_t features = cursor_u32(&fields);
    if (features & ~(uint32_t)KNOWN_FEATURES ||
        (content != CONTENT_RECORDING && content != CONTENT_PACKED))
        return error_new(
            "written by a newer sprof, with features that this one lacks: upgrade sprof");
    header->content = content;
    header->arch = content == CONTENT_PACKED ? arch_default() : arch_by_elf_machine(machine);
    if (!header->arch)
        return error_new("recorded on a CPU that this sprof does not know (ELF machine %u): "
                         "upgrade sprof",
                         machine);
    input_skip(input, FILE_HEADER_SIZE);
    return NULL;
}

/*
 * Reads a chunk at the current position. Returns false if it is not sound. Either way, `length`
 * is how far to move on, and 0 at the end of the input.
 */
static bool try_chunk(struct input *input, struct chunk *chunk, size_t *length)
{
    const struct cursor header = input_peek(input, CHUNK_HEADER_SIZE);
    *length = MIN(header.left, (size_t)1);
    if (header.left < CHUNK_HEADER_SIZE ||
        memcmp(header.at, chunk_magic, sizeof chunk_magic) != 0 || !header_is_sound(header))
        return false;
    struct cursor fields = cursor_at(header, sizeof chunk_magic);
    const size_t packed_size = cursor_u32(&fields);
    const size_t size = cursor_u32(&fields);
    chunk->samples_before = cursor_u64(&fields);
    const uint32_t expected = cursor_u32(&fields);
    if (MAX(size, packed_size) > MAX_CHUNK_BYTES || size > packed_size * MAX_DEFLATE_RATIO)
        return false;

    const struct cursor whole = input_peek(input, CHUNK_HEADER_SIZE + packed_size);
    const struct cursor packed = cursor_at(whole, CHUNK_HEADER_SIZE);
    *length = whole.left;
    chunk->records.size = 0;
    if (packed.left < packed_size || checksum(0, packed.at, packed.left) != expected ||
        !inflate_exact(packed, buf_room(&chunk->records, size), size))
        return false;
    chunk->records.size = size;
    return true;
}

bool container_read_chunk(struct input *input, struct chunk *chunk, uint64_t *skipped)
{
    *skipped = 0;
    for (;;) {
        size_t length;
        const bool sound = try_chunk(input, chunk, &length);
        input_skip(input, length);
        if (sound || length == 0)
            return sound;
        *skipped += length;
    }
}
