/* Protocol buffers, on the wire. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"

enum protobuf_wire_type {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED_64 = 1,
    PROTOBUF_SIZED = 2,
    PROTOBUF_FIXED_32 = 5,
};

/* Zero is every field's default, so it is left out. */
static inline void protobuf_add_number(struct buf *out, unsigned field, uint64_t value)
{
    if (value) {
        buf_add_varint(out, field << 3 | PROTOBUF_VARINT);
        buf_add_varint(out, value);
    }
}

/* Moves `content` (a message, packed numbers or text) into a field, and leaves it empty. */
static inline void protobuf_move(struct buf *out, unsigned field, struct buf *content)
{
    buf_add_varint(out, field << 3 | PROTOBUF_SIZED);
    buf_add_sized(out, content->bytes, content->size);
    content->size = 0;
}

struct protobuf_field {
    uint64_t number;
    bool is_sized;
    uint64_t value;      /* 0 if it is sized */
    struct cursor bytes; /* empty if it is not */
};

/* False at the end of the message, or if it is malformed, which also fails the cursor. */
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
    if (!message->left)
        return false;
    const uint64_t tag = cursor_varint(message), type = tag & 7;
    *field = (struct protobuf_field){.number = tag >> 3, .is_sized = type == PROTOBUF_SIZED};
    if (type == PROTOBUF_SIZED)
        field->bytes = cursor_sized(message);
    else if (type == PROTOBUF_VARINT)
        field->value = cursor_varint(message);
    else if (type == PROTOBUF_FIXED_64 || type == PROTOBUF_FIXED_32)
        field->value = cursor_fixed(message, type == PROTOBUF_FIXED_64 ? 8 : 4);
    else
        cursor_fail(message);
    return !message->failed;
}
