#include "format/event/event_codec.h"

void event_codec_restart(struct event_codec *codec)
{
    stack_delta_restart(&codec->delta);
    script_delta_restart(&codec->scripts);
    buf_deinit(&codec->body);
    codec->time = 0;
}

static void encode_start(const struct start_event *start, struct buf *out)
{
    buf_add_varint(out, start->unix_time);
    buf_add_varint(out, start->frequency);
    buf_add_varint(out, start->period);
    buf_add_varint(out, start->flags);
    buf_add_string(out, start->command);
    buf_add_string(out, start->sampler);
    buf_add_string(out, start->event_name);
    buf_add_string(out, start->kernel_release);
    buf_add_string(out, start->sprof_version);
}

static void decode_start(struct cursor *in, struct start_event *start)
{
    start->unix_time = cursor_varint(in);
    start->frequency = cursor_varint(in);
    start->period = cursor_varint_up_to(in, INT64_MAX);
    start->flags = cursor_varint32(in);
    start->command = cursor_string(in);
    start->sampler = cursor_string(in);
    start->event_name = cursor_string(in);
    start->kernel_release = cursor_string(in);
    start->sprof_version = cursor_string(in);
}

static void encode_map(const struct map_event *map, struct buf *out)
{
    buf_add_varint(out, map->start);
    buf_add_varint(out, map->end - map->start);
    buf_add_varint(out, map->file_offset);
    buf_add_string(out, map->path);
    buf_add_sized(out, map->identity.build_id.bytes, map->identity.build_id.size);
    buf_add_varint(out, map->identity.size);
    buf_add_varint(out, map->identity.mtime);
}

static void decode_map(struct cursor *in, struct map_event *map)
{
    *map = (struct map_event){.start = cursor_varint(in)};
    map->end = map->start + cursor_varint_up_to(in, UINT64_MAX - map->start);
    map->file_offset = cursor_varint(in);
    map->path = cursor_string(in);
    const struct cursor id = cursor_sized(in);
    map->identity.build_id = build_id_from(id.at, id.left);
    map->identity.size = cursor_varint(in);
    map->identity.mtime = cursor_varint(in);
}

static void encode_body(struct event_codec *codec, const struct event *event,
                        struct code_filter *filter, struct buf *out)
{
    switch (event->kind) {
    case EVENT_START:
        encode_start(&event->start, out);
        break;
    case EVENT_THREAD:
        buf_add_varint(out, event->parent.pid);
        buf_add_varint(out, event->parent.tid);
        break;
    case EVENT_NAME:
    case EVENT_EXEC:
    case EVENT_NOTE:
        buf_add_string(out, event->text);
        break;
    case EVENT_MAP:
        encode_map(&event->map, out);
        break;
    case EVENT_SAMPLE:
        stack_delta_encode(&codec->delta, event->tid, &event->sample, filter, out);
        if (event->sample.flags & SAMPLE_HAS_SCRIPT)
            script_delta_encode(&codec->scripts, event->tid, &event->sample.script, out);
        break;
    case EVENT_TOTALS:
        for (size_t i = 0; i < TOTAL_COUNT; i++)
            buf_add_varint(out, event->totals.values[i]);
        break;
    case EVENT_VDSO:
        buf_add_sized(out, event->vdso.bytes, event->vdso.size);
        break;
    case EVENT_KERNEL_SYMBOL:
    case EVENT_JIT_SYMBOL:
        buf_add_varint(out, event->symbol.start);
        buf_add_varint(out, event->symbol.size);
        buf_add_string(out, event->symbol.name);
        if (event->kind == EVENT_JIT_SYMBOL)
            buf_add_zigzag(out, event->symbol.since - event->time);
        break;
    case EVENT_END:
    case EVENT_EXIT:
    case EVENT_GAP:
        break;
    }
}

/* Bytes left over are fields from a later version. */
static bool decode_body(struct event_codec *codec, struct cursor *in, struct event *event)
{
    switch (event->kind) {
    case EVENT_START:
        decode_start(in, &event->start);
        event->start.arch = codec->delta.arch;
        return true;
    case EVENT_THREAD:
        event->parent.pid = cursor_varint32(in);
        event->parent.tid = cursor_varint32(in);
        return true;
    case EVENT_NAME:
    case EVENT_EXEC:
    case EVENT_NOTE:
        event->text = cursor_string(in);
        return true;
    case EVENT_MAP:
        decode_map(in, &event->map);
        return true;
    case EVENT_SAMPLE:
        stack_delta_decode(&codec->delta, event->tid, in, &event->sample);
        if (event->sample.flags & SAMPLE_HAS_SCRIPT)
            event->sample.script = script_delta_decode(&codec->scripts, event->tid, in);
        return true;
    case EVENT_TOTALS:
        for (size_t i = 0; i < TOTAL_COUNT; i++)
            event->totals.values[i] = in->left ? cursor_varint(in) : 0;
        return true;
    case EVENT_VDSO: {
        const struct cursor image = cursor_sized(in);
        event->vdso.bytes = image.at;
        event->vdso.size = image.left;
        return true;
    }
    case EVENT_KERNEL_SYMBOL:
    case EVENT_JIT_SYMBOL:
        event->symbol.start = cursor_varint(in);
        event->symbol.size = cursor_varint_up_to(in, UINT64_MAX - event->symbol.start);
        event->symbol.name = cursor_string(in);
        event->symbol.since = event->kind == EVENT_JIT_SYMBOL ? event->time + cursor_zigzag(in) : 0;
        return true;
    case EVENT_END:
    case EVENT_EXIT:
        return true;
    case EVENT_GAP:
        break;
    }
    return false;
}

void event_encode(struct event_codec *codec, const struct event *event, struct code_filter *filter,
                  struct buf *out)
{
    struct buf *body = &codec->body;
    body->size = 0;
    buf_add_zigzag(body, event->time - codec->time);
    codec->time = event->time;
    buf_add_varint(body, event->pid);
    buf_add_zigzag(body, (uint64_t)event->tid - event->pid);
    encode_body(codec, event, filter, body);
    buf_add_byte(out, (uint8_t)event->kind);
    buf_add_sized(out, body->bytes, body->size);
}

bool event_decode(struct event_codec *codec, struct cursor *in, struct event *event)
{
    event->kind = cursor_u8(in);
    struct cursor body = cursor_sized(in);
    codec->time += cursor_zigzag(&body);
    event->time = codec->time;
    event->pid = cursor_varint32(&body);
    event->tid = (uint32_t)(event->pid + cursor_zigzag(&body));
    const bool known =
        (event->kind != EVENT_SAMPLE || !codec->skips_samples) && decode_body(codec, &body, event);
    if (body.failed)
        cursor_fail(in);
    return known && !body.failed;
}
