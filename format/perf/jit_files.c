#include "format/perf/jit_files.h"

#include <ctype.h>

#define JITDUMP_MAGIC 0x4a695444
#define MAX_NAME_LENGTH 16384

enum {
    HEADER_SIZE = 40,
    PREFIX_SIZE = 16,
    FLAG_CPU_CLOCK = 1,
};
enum {
    RECORD_LOAD,
    RECORD_MOVE,
};

/* "START SIZE NAME", in hexadecimal with or without 0x. */
static void parse_line(struct cursor line, struct jit_symbol_sink *sink)
{
    AUTO_FREE char *text = xstrndup((const char *)line.at, MIN(line.left, (size_t)MAX_NAME_LENGTH));
    text[strcspn(text, "\r")] = '\0';
    char *after_start, *name;
    struct symbol_event symbol = {.start = strtoull(text, &after_start, 16)};
    symbol.size = strtoull(after_start, &name, 16);
    symbol.name = name + strspn(name, " \t");
    if (isblank((unsigned char)*after_start) && isblank((unsigned char)*name) && *symbol.name)
        sink->add(sink, &symbol);
}

size_t perf_map_parse(struct cursor text, struct jit_symbol_sink *sink)
{
    const size_t size = text.left;
    for (const uint8_t *end; text.left && (end = memchr(text.at, '\n', text.left));
         cursor_u8(&text))
        parse_line(cursor_part(&text, (size_t)(end - text.at)), sink);
    return size - text.left;
}

void jitdump_deinit(struct jitdump *dump)
{
    strtab_deinit(&dump->names);
    idmap_deinit(&dump->name_of_index);
}

/* False if the body is cut short of what is needed. */
static bool parse_record(struct jitdump *dump, uint32_t kind, uint64_t time, struct cursor body,
                         struct jit_symbol_sink *sink)
{
    if (kind != RECORD_LOAD && kind != RECORD_MOVE)
        return true;
    cursor_take(
        &body, kind == RECORD_LOAD ? 16 : 24); /* the IDs, and addresses that are not the new one */
    struct symbol_event symbol = {.start = cursor_u64(&body),
                                  .since = dump->has_clock_times ? time : 0};
    symbol.size = cursor_u64(&body);
    const uint64_t index = cursor_u64(&body);
    symbol.name = kind == RECORD_LOAD
                      ? cursor_string(&body)
                      : strtab_text(&dump->names, (uint32_t)idmap_get(&dump->name_of_index, index));
    if (!body.failed && *symbol.name) {
        idmap_put(&dump->name_of_index, index, strtab_intern(&dump->names, symbol.name));
        sink->add(sink, &symbol);
    }
    return !body.failed;
}

static uint64_t parse_header(struct jitdump *dump, struct cursor header)
{
    const uint32_t magic = cursor_u32(&header);
    cursor_u32(&header);
    const uint32_t size = cursor_u32(&header);
    cursor_take(&header, 20);
    dump->has_clock_times = !(cursor_u64(&header) & FLAG_CPU_CLOCK);
    dump->header_read = !header.failed;
    dump->is_foreign = dump->header_read && (magic != JITDUMP_MAGIC || size < HEADER_SIZE);
    return dump->header_read ? size : 0;
}

uint64_t jitdump_parse(struct jitdump *dump, struct cursor bytes, struct jit_symbol_sink *sink)
{
    uint64_t offset = dump->header_read ? 0 : parse_header(dump, bytes);
    while (dump->header_read && !dump->is_foreign && offset + PREFIX_SIZE <= bytes.left) {
        struct cursor record = cursor_at(bytes, offset);
        const uint32_t kind = cursor_u32(&record), size = cursor_u32(&record);
        const uint64_t time = cursor_u64(&record);
        if (size < PREFIX_SIZE) {
            dump->is_foreign = size != 0; /* some writers grow the file first, and fill it later */
            break;
        }
        const bool is_whole = size - PREFIX_SIZE <= record.left;
        const struct cursor body =
            cursor_part(&record, MIN(record.left, (size_t)size - PREFIX_SIZE));
        if (!parse_record(dump, kind, time, body, sink) && !is_whole && body.left < MAX_NAME_LENGTH)
            break;
        offset += size;
    }
    return offset;
}
