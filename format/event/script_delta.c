#include "format/event/script_delta.h"

typedef VEC(struct script_frame) frame_vec;

void script_delta_restart(struct script_delta *delta)
{
    IDMAP_FOR (entry, &delta->threads) {
        frame_vec *frames = entry->pointer;
        VEC_FREE(frames);
        free(frames);
    }
    idmap_deinit(&delta->threads);
    idmap_deinit(&delta->function_numbers);
    VEC_FREE(&delta->functions);
    arena_deinit(&delta->storage);
    strtab_deinit(&delta->files);
    *delta = (struct script_delta){0};
}

static frame_vec *last_stack_of(struct script_delta *delta, uint32_t tid)
{
    frame_vec *frames = idmap_get_pointer(&delta->threads, tid);
    if (!frames) {
        frames = NEW(frame_vec);
        idmap_put_pointer(&delta->threads, tid, frames);
    }
    return frames;
}

static void push_frame(struct script_delta *delta, frame_vec *frames, struct script_frame frame)
{
    delta->frame_count -= frames->capacity;
    VEC_PUSH(frames, frame);
    delta->frame_count += frames->capacity;
}

static uint64_t last_anchor(const frame_vec *frames)
{
    return frames->count ? VEC_LAST(frames).anchor : 0;
}

/* Functions and files are numbered from 1 as they are first used, and 0 introduces one. */
static void encode_function(struct script_delta *delta, const struct script_function *function,
                            struct buf *out)
{
    const uintptr_t number = idmap_get(&delta->function_numbers, function->key);
    buf_add_varint(out, number);
    if (number)
        return;
    idmap_put(&delta->function_numbers, function->key, delta->function_numbers.count + 1);
    buf_add_varint(out, function->language);
    buf_add_varint(out, function->first_line);
    buf_add_string(out, function->name);
    const size_t known_files = strtab_count(&delta->files);
    const uint32_t file = strtab_intern(&delta->files, function->file);
    buf_add_varint(out, file < known_files ? file : 0);
    if (!file || file == known_files)
        buf_add_string(out, function->file);
}

static const struct script_function *decode_function(struct script_delta *delta, struct cursor *in)
{
    const uint64_t number = cursor_varint_up_to(in, delta->functions.count);
    if (number)
        return delta->functions.items[number - 1];
    struct script_function *function = ARENA_NEW(&delta->storage, struct script_function);
    function->language = (enum script_language)cursor_varint_up_to(in, SCRIPT_LANGUAGE_COUNT - 1);
    function->first_line = cursor_varint32(in);
    function->name = cursor_string(in);
    const uint32_t file = (uint32_t)cursor_varint_up_to(in, strtab_count(&delta->files) - 1);
    function->file =
        file ? strtab_text(&delta->files, file) : strtab_keep(&delta->files, cursor_string(in));
    function->key = script_function_key(function);
    VEC_PUSH(&delta->functions, function);
    return function;
}

static bool is_same_frame(const struct script_frame *a, const struct script_frame *b)
{
    return a->function == b->function && a->line == b->line && a->anchor == b->anchor &&
           a->anchor_kind == b->anchor_kind;
}

void script_delta_encode(struct script_delta *delta, uint32_t tid, const struct script_stack *stack,
                         struct buf *out)
{
    frame_vec *last = last_stack_of(delta, tid);
    size_t shared = 0;
    while (shared < MIN(last->count, stack->count) &&
           is_same_frame(&last->items[shared], &stack->frames[shared]))
        shared++;
    buf_add_varint(out, last->count - shared);
    buf_add_varint(out, stack->count - shared);
    last->count = shared;
    for (const struct script_frame *frame = stack->frames + shared;
         frame < stack->frames + stack->count; frame++) {
        encode_function(delta, frame->function, out);
        buf_add_zigzag(out, (uint64_t)frame->line - frame->function->first_line);
        buf_add_varint(out, frame->anchor_kind);
        buf_add_zigzag(out, frame->anchor - last_anchor(last));
        push_frame(delta, last, *frame);
    }
}

struct script_stack script_delta_decode(struct script_delta *delta, uint32_t tid, struct cursor *in)
{
    frame_vec *last = last_stack_of(delta, tid);
    last->count -= cursor_varint_up_to(in, last->count);
    if (delta->frame_count > 2 * SCRIPT_DELTA_BUDGET)
        cursor_fail(in);
    for (uint64_t added = cursor_varint_up_to(in, MAX_SCRIPT_FRAMES - last->count);
         added > 0 && !in->failed; added--) {
        struct script_frame frame = {.function = decode_function(delta, in)};
        frame.line = (uint32_t)(frame.function->first_line + cursor_zigzag(in));
        frame.anchor_kind = (enum script_anchor)cursor_varint_up_to(in, ANCHOR_KIND_COUNT - 1);
        frame.anchor = last_anchor(last) + cursor_zigzag(in);
        push_frame(delta, last, frame);
    }
    return (struct script_stack){last->count, last->items};
}
