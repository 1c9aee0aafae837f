#include "record/runtime/v8/v8_objects.h"

#include "format/base/text.h"

#define MAX_TABLE_BYTES (4 * MIB)
#define MAX_PIECES 65536
#define SMALL_PIECE (4 * KIB)

/* These have been the same in every version. */
enum {
    MAP_TYPE = 12,
    ARRAY_LENGTH = 8,
    ARRAY_DATA = 16,
    STRING_LENGTH = 12,
    STRING_DATA = 16,   /* or the first part, the parent or the true string */
    STRING_SECOND = 24, /* or the offset in the parent, or where its outside characters are */
};

/* The bits of a string's type. */
enum {
    FIRST_OTHER_TYPE = 128,
    SHAPE_MASK = 7,
    SHAPE_FLAT = 0,
    SHAPE_JOINED = 1,
    SHAPE_OUTSIDE = 2,
    SHAPE_SLICE = 3,
    SHAPE_THIN = 5,
    IS_NARROW = 8,
    LACKS_ADDRESS = 16, /* an outside one whose characters only its owner's code can find */
};

uint32_t v8_type_of(struct script_walk *walk, uint64_t value)
{
    if (!v8_is_object(value))
        return NO_V8_TYPE;
    const bool had_failed = walk->remote.failed;
    uint64_t map = v8_word(walk, value, 0);
    /* The old copy's first word is then the plain address of the new one. */
    if (map % 8 == 0)
        map = remote_word(&walk->remote, map);
    const uint32_t type = (uint32_t)remote_fixed(&walk->remote, map - 1 + MAP_TYPE, 2);
    const bool is_known = v8_is_object(map) && !walk->remote.failed;
    walk->remote.failed = had_failed;
    return is_known ? type : NO_V8_TYPE;
}

static uint64_t length_of(struct script_walk *walk, uint64_t array)
{
    return v8_is_object(array) ? v8_word(walk, array, ARRAY_LENGTH) >> 32 : 0;
}

uint64_t v8_element(struct script_walk *walk, uint64_t array, uint64_t index)
{
    const uint64_t value =
        index < length_of(walk, array) ? v8_word(walk, array, ARRAY_DATA + 8 * index) : 0;
    return value % 2 ? value & ~UINT64_C(2) : value;
}

struct cursor v8_keep_bytes(struct script_walk *walk, uint64_t array)
{
    const uint32_t type = v8_type_of(walk, array);
    const uint64_t size = length_of(walk, array);
    if (!type ||
        (type != v8_at(walk, V8_TYPE_BYTES) && type != v8_at(walk, V8_TYPE_TRUSTED_BYTES)) ||
        !size || size > MAX_TABLE_BYTES)
        return (struct cursor){0};
    walk->table.size = 0;
    remote_want(&walk->remote, array - 1 + ARRAY_DATA, size);
    remote_append(&walk->remote, array - 1 + ARRAY_DATA, size, &walk->table);
    if (walk->remote.failed)
        return (struct cursor){0};
    return cursor_over(code_cache_keep(&walk->process->code, walk->table.bytes, size), size);
}

int64_t v8_string_length(struct script_walk *walk, uint64_t value)
{
    return v8_type_of(walk, value) < FIRST_OTHER_TYPE
               ? (int64_t)remote_u32(&walk->remote, value - 1 + STRING_LENGTH)
               : -1;
}

struct piece {
    uint64_t string, start, length;
};
typedef VEC(struct piece) piece_vec;

static void widen_from(struct buf *text, size_t start)
{
    const size_t count = text->size - start;
    uint8_t *bytes = buf_room(text, count) - count;
    for (size_t i = count; i-- > 0;) {
        bytes[2 * i] = bytes[i];
        bytes[2 * i + 1] = 0;
    }
    text->size += count;
}

static void add_characters(struct script_walk *walk, struct piece piece, uint32_t type,
                           size_t *width, struct buf *out)
{
    const size_t own_width = type & IS_NARROW ? 1 : 2, size = piece.length * own_width;
    const uint64_t data = (type & SHAPE_MASK) == SHAPE_FLAT
                              ? piece.string - 1 + STRING_DATA
                              : v8_word(walk, piece.string, STRING_SECOND);
    if (own_width > *width)
        widen_from(out, 0);
    *width = MAX(*width, own_width);
    const size_t start = out->size;
    (size > SMALL_PIECE ? remote_append_large
                        : remote_append)(&walk->remote, data + piece.start * own_width, size, out);
    if (own_width < *width)
        widen_from(out, start);
}

static bool split_joined(struct script_walk *walk, struct piece piece, piece_vec *pending)
{
    const uint64_t first = v8_word(walk, piece.string, STRING_DATA);
    const int64_t first_length = v8_string_length(walk, first);
    const uint64_t in_first = MIN(excess((uint64_t)first_length, piece.start), piece.length);
    VEC_PUSH(pending, {v8_word(walk, piece.string, STRING_SECOND),
                       excess(piece.start, (uint64_t)first_length), piece.length - in_first});
    VEC_PUSH(pending, {first, piece.start, in_first});
    return first_length >= 0;
}

size_t v8_read_string(struct script_walk *walk, uint64_t string, struct buf *out)
{
    AUTO_VEC piece_vec pending = {0};
    VEC_PUSH(&pending, {string, 0, (uint64_t)v8_string_length(walk, string)});
    size_t width = 1;
    out->size = 0;
    for (int steps = 0; pending.count; steps++) {
        struct piece piece = pending.items[--pending.count];
        if (!piece.length)
            continue;
        const uint32_t type = v8_type_of(walk, piece.string), shape = type & SHAPE_MASK;
        if (type >= FIRST_OTHER_TYPE || steps >= MAX_PIECES || walk->remote.failed)
            return 0;
        if (shape == SHAPE_FLAT || (shape == SHAPE_OUTSIDE && !(type & LACKS_ADDRESS))) {
            add_characters(walk, piece, type, &width, out);
        } else if (shape == SHAPE_SLICE || shape == SHAPE_THIN) {
            piece.start +=
                shape == SHAPE_SLICE ? v8_word(walk, piece.string, STRING_SECOND) >> 32 : 0;
            piece.string = v8_word(walk, piece.string, STRING_DATA);
            VEC_PUSH(&pending, piece);
        } else if (shape != SHAPE_JOINED || !split_joined(walk, piece, &pending)) {
            return 0;
        }
    }
    return walk->remote.failed ? 0 : width;
}

bool v8_add_string(struct script_walk *walk, uint64_t value, struct buf *out)
{
    const size_t width = (uint64_t)v8_string_length(walk, value) <= MAX_SCRIPT_TEXT
                             ? v8_read_string(walk, value, &walk->table)
                             : 0;
    if (width)
        text_add_units(out, cursor_over(walk->table.bytes, walk->table.size), width);
    return width;
}
