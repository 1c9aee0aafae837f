#include "record/runtime/otel/process_context.h"

#include "client/otel_layout.h"
#include "format/base/protobuf.h"
#include "format/base/text.h"
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"
#include "record/runtime/label_limits.h"

#define MAX_PAYLOAD_SIZE MIB

static struct cursor field_in(struct cursor message, unsigned number)
{
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.number == number)
            return field.bytes;
    return (struct cursor){0};
}

static void add_keys(struct cursor array, struct buf *keys)
{
    struct protobuf_field item;
    for (int i = 0; i < OTEL_MAX_KEYS && protobuf_next(&array, &item); i++) {
        const struct cursor name = field_in(item.bytes, OTEL_ANY_TEXT);
        if (name.left)
            buf_add(keys, name.at,
                    strnlen((const char *)name.at, MIN(name.left, (size_t)MAX_LABEL_TEXT)));
        buf_add_byte(keys, 0);
    }
}

void otel_parse_keys(struct cursor payload, struct buf *keys)
{
    for (struct protobuf_field pair; protobuf_next(&payload, &pair);) {
        const struct cursor name = field_in(pair.bytes, OTEL_PAIR_KEY);
        if (pair.number == OTEL_CONTEXT_ATTRIBUTE && name.left == strlen(OTEL_KEY_MAP) &&
            memcmp(name.at, OTEL_KEY_MAP, name.left) == 0) {
            add_keys(field_in(field_in(pair.bytes, OTEL_PAIR_VALUE), OTEL_ANY_ARRAY), keys);
            return;
        }
    }
}

static bool read_header(uint32_t tid, uint64_t address, struct otel_context_header *header)
{
    return memory_read(tid, address, header, sizeof *header) == sizeof *header &&
           memcmp(header->signature, OTEL_CONTEXT_NAME, sizeof header->signature) == 0 &&
           header->version == OTEL_CONTEXT_VERSION;
}

/* False if there is no such context, or it has no keys. */
static bool read_at(uint32_t tid, uint64_t address, struct buf *keys)
{
    struct otel_context_header header, again;
    if (!read_header(tid, address, &header) || !header.published_at ||
        header.payload_size - 1 >= MAX_PAYLOAD_SIZE)
        return false;
    AUTO_FREE uint8_t *payload = xmalloc(header.payload_size);
    if (memory_read(tid, header.payload, payload, header.payload_size) != header.payload_size ||
        !read_header(tid, address, &again) || again.published_at != header.published_at)
        return false;
    AUTO_BUF struct buf found = {0};
    otel_parse_keys((struct cursor){.at = payload, .left = header.payload_size}, &found);
    if (found.size) {
        keys->size = 0;
        buf_add(keys, found.bytes, found.size);
    }
    return found.size;
}

void otel_read_keys(uint32_t tid, uint64_t *mapping, struct buf *keys)
{
    static const char *const names[] = {"/memfd:" OTEL_CONTEXT_NAME, "[anon:" OTEL_CONTEXT_NAME "]",
                                        "[anon_shmem:" OTEL_CONTEXT_NAME "]", NULL};
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    if ((*mapping && read_at(tid, *mapping, keys)) || memory_map_read(tid, &map))
        return;
    VEC_FOR (area, &map.areas) {
        if (text_starts_with_any(area->name, names) && read_at(tid, area->start, keys)) {
            *mapping = area->start;
            return;
        }
    }
}
