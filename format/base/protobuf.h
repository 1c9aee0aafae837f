/* The two protocol-buffer wire types that sprof writes. */
#pragma once

#include "format/base/buf.h"

enum protobuf_wire_type {
    PROTOBUF_VARINT = 0,
    PROTOBUF_SIZED = 2,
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
