#include "format/event/codec/script_delta.h"

#include "format/base/units.h"

typedef VEC(struct script_frame) frame_vec;

/* A stack in this language is decoded, since later ones build on it, and then dropped. */
static const struct language unknown_language = {.name = ""};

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

static frame_vec *last_stack_of(struct script_delta *delta, uint32_t tid, uint32_t place)
{
    frame_vec *frames = idmap_get_pointer(&delta->threads, idmap_pair(place, tid));
    if (!frames) {
        frames = NEW(frame_vec);
        idmap_put_pointer(&delta->threads, idmap_pair(place, tid), frames);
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
    buf_add_varint(out, function->language->number);
    if (function->language->number == LANGUAGE_BY_NAME)
        buf_add_string(out, function->language->name);
    buf_add_varint(out, function->first_line);
    buf_add_string(out, function->name);
    const size_t known_files = strtab_count(&delta->files);
    const uint32_t file = strtab_intern(&delta->files, function->file);
    buf_add_varint(out, file < known_files ? file : 0);
    if (!file || file == known_files)
        buf_add_string(out, function->file);
}

static const struct language *decode_language(struct cursor *in, struct strtab *notes)
{
    const uint64_t number = cursor_varint(in);
    const char *name = number == LANGUAGE_BY_NAME ? cursor_string(in) : NULL;
    const struct language *language = name ? language_by_name(name) : language_by_number(number);
    if (language)
        return language;
    AUTO_FREE char *note = xasprintf(
        "frames in a language that this sprof does not know (%.60s) were left out: upgrade sprof",
        name ? name : format_count(number).text);
    strtab_intern(notes, note);
    return &unknown_language;
}

static const struct script_function *decode_function(struct script_delta *delta, struct cursor *in,
                                                     struct strtab *notes)
{
    const uint64_t number = cursor_varint_up_to(in, delta->functions.count);
    if (number)
        return delta->functions.items[number - 1];
    struct script_function *function = ARENA_NEW(&delta->storage, struct script_function);
    function->language = decode_language(in, notes);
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

void script_delta_encode(struct script_delta *delta, uint32_t tid, uint32_t place,
                         const struct script_stack *stack, struct buf *out)
{
    frame_vec *last = last_stack_of(delta, tid, place);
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

struct script_stack script_delta_decode(struct script_delta *delta, uint32_t tid, uint32_t place,
                                        struct cursor *in, struct strtab *notes)
{
    frame_vec *last = last_stack_of(delta, tid, place);
    last->count -= cursor_varint_up_to(in, last->count);
    if (delta->frame_count > 2 * SCRIPT_DELTA_BUDGET)
        cursor_fail(in);
    for (uint64_t added = cursor_varint_up_to(in, MAX_SCRIPT_FRAMES - last->count);
         added > 0 && !in->failed; added--) {
        struct script_frame frame = {.function = decode_function(delta, in, notes)};
        frame.line = (uint32_t)(frame.function->first_line + cursor_zigzag(in));
        const uint64_t anchor_kind = cursor_varint(in);
        frame.anchor_kind =
            anchor_kind < ANCHOR_KIND_COUNT ? (enum script_anchor)anchor_kind : ANCHOR_NONE;
        frame.anchor = last_anchor(last) + cursor_zigzag(in);
        push_frame(delta, last, frame);
    }
    VEC_FOR (frame, last)
        if (frame->function->language == &unknown_language)
            return (struct script_stack){0};
    return (struct script_stack){last->count, last->items};
}
