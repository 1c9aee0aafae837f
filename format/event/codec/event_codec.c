#include "format/event/codec/event_codec.h"

#include "format/event/codec/start_codec.h"

void event_codec_restart(struct event_codec *codec)
{
    sample_codec_restart(&codec->samples);
    buf_deinit(&codec->body);
    codec->time = 0;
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
    if (!digests_are_known(&map->identity.digests))
        return;
    digests_encode(&map->identity.digests, out);
    buf_add_varint(out, map->identity.archive_offset);
    buf_add_varint(out, map->identity.stamp);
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
    if (!in->left)
        return;
    map->identity.digests = digests_decode(in);
    map->identity.archive_offset = cursor_varint(in);
    map->identity.stamp = cursor_varint32(in);
}

static void encode_process(const struct process_event *process, struct buf *out)
{
    buf_add_varint(out, process->parent_pid);
    buf_add_varint(out, process->age);
    buf_add_string(out, process->command_line);
    buf_add_string(out, process->cgroup);
}

static void decode_process(struct cursor *in, struct process_event *process)
{
    *process = (struct process_event){.parent_pid = cursor_varint32(in)};
    process->age = cursor_varint(in);
    process->command_line = cursor_string(in);
    process->cgroup = cursor_string(in);
}

static void encode_body(struct event_codec *codec, const struct event *event,
                        struct code_filter *filter, struct buf *out)
{
    switch (event->kind) {
    case EVENT_START:
        start_encode(&event->start, out);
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
        sample_encode(&codec->samples, event->tid, &event->sample, filter, out);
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
    case EVENT_PROCESS:
        encode_process(&event->process, out);
        break;
    case EVENT_FREE:
        buf_add_varint(out, event->block_number);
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
        start_decode(in, &event->start, &codec->sources);
        event->start.arch = codec->samples.stacks.arch;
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
        sample_decode(&codec->samples, event->tid, in, &event->sample);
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
    case EVENT_PROCESS:
        decode_process(in, &event->process);
        return true;
    case EVENT_FREE:
        event->block_number = cursor_varint32(in);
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
