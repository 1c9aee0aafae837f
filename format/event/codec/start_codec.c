#include "format/event/codec/start_codec.h"

#define SOURCE_FLAGS (RECORDED_TIME_WEIGHTS | RECORDED_WALL)

/* The sources that the first one's name, frequency and period stand for, with these flags. */
static struct source_list usual_sources(struct source first, uint32_t flags)
{
    struct source_list sources = {0};
    first.kind = flags & RECORDED_TIME_WEIGHTS ? SOURCE_CLOCK : SOURCE_COUNTER;
    first.unit = flags & RECORDED_TIME_WEIGHTS ? UNIT_OF_TIME : UNIT_OF_EVENTS;
    source_list_add(&sources, first);
    if (flags & RECORDED_WALL)
        source_list_add(&sources, source_of_waits(&first));
    return sources;
}

static uint32_t flags_for(const struct source_list *sources)
{
    uint32_t flags = sources->items[0].kind == SOURCE_CLOCK ? RECORDED_TIME_WEIGHTS : 0;
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].kind == SOURCE_WAITS)
            flags |= RECORDED_WALL;
    return flags;
}

static bool is_same_source(const struct source *a, const struct source *b)
{
    return a->kind == b->kind && a->frequency == b->frequency && a->period == b->period &&
           strcmp(a->name, b->name) == 0 && strcmp(a->unit, b->unit) == 0;
}

bool sources_are_usual(const struct source_list *sources)
{
    const struct source_list usual = usual_sources(sources->items[0], flags_for(sources));
    if (usual.count != sources->count)
        return false;
    for (size_t i = 0; i < usual.count; i++)
        if (!is_same_source(&usual.items[i], &sources->items[i]))
            return false;
    return true;
}

static void encode_sources(const struct source_list *sources, struct buf *out)
{
    AUTO_BUF struct buf entry = {0};
    buf_add_varint(out, sources->count);
    for (const struct source *source = sources->items; source < sources->items + sources->count;
         source++) {
        entry.size = 0;
        buf_add_varint(&entry, source->kind);
        buf_add_string(&entry, source->name);
        buf_add_string(&entry, source->unit);
        buf_add_varint(&entry, source->frequency);
        buf_add_varint(&entry, source->period);
        buf_add_sized(out, entry.bytes, entry.size);
    }
}

/* Those beyond the most that sprof holds stay undeclared, so that their samples are skipped. */
static void decode_sources(struct cursor *in, uint64_t count, struct source_list *sources)
{
    for (sources->count = 0; count > 0 && !in->failed; count--) {
        struct cursor entry = cursor_sized(in);
        const uint64_t kind = cursor_varint(&entry);
        struct source source = {.kind = kind < SOURCE_UNKNOWN ? (enum source_kind)kind
                                                              : SOURCE_UNKNOWN};
        source.name = cursor_string(&entry);
        source.unit = cursor_string(&entry);
        source.frequency = cursor_varint(&entry);
        source.period = cursor_varint_up_to(&entry, INT64_MAX);
        if (entry.failed)
            cursor_fail(in);
        if (sources->count < MAX_SOURCES)
            source_list_add(sources, source);
    }
}

void start_encode(const struct start_event *start, struct buf *out)
{
    const struct source *first = &start->sources->items[0];
    buf_add_varint(out, start->unix_time);
    buf_add_varint(out, first->frequency);
    buf_add_varint(out, first->period);
    buf_add_varint(out, start->flags | flags_for(start->sources));
    buf_add_string(out, start->command);
    buf_add_string(out, start->sampler);
    buf_add_string(out, first->name);
    buf_add_string(out, start->kernel_release);
    buf_add_string(out, start->sprof_version);
    if (!sources_are_usual(start->sources))
        encode_sources(start->sources, out);
}

void start_decode(struct cursor *in, struct start_event *start, struct source_list *sources)
{
    *start = (struct start_event){.unix_time = cursor_varint(in), .sources = sources};
    struct source first = {.frequency = cursor_varint(in)};
    first.period = cursor_varint_up_to(in, INT64_MAX);
    const uint32_t flags = cursor_varint32(in);
    start->flags = flags & ~(uint32_t)SOURCE_FLAGS;
    start->command = cursor_string(in);
    start->sampler = cursor_string(in);
    first.name = cursor_string(in);
    start->kernel_release = cursor_string(in);
    start->sprof_version = cursor_string(in);
    const uint64_t listed = in->left ? cursor_varint(in) : 0;
    if (listed)
        decode_sources(in, listed, sources);
    else
        *sources = usual_sources(first, flags);
}
