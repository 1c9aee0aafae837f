/* A growable byte string, for text and for little-endian encodings. A zeroed one is empty. */
#pragma once

#include "format/base/vec.h"

struct buf {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

void buf_deinit(struct buf *buf);
#define AUTO_BUF CLEANUP(buf_deinit)

/* Room for `extra` more bytes. The caller fills it and adds to `size`. */
static inline uint8_t *buf_room(struct buf *buf, size_t extra)
{
    if (extra >= buf->capacity - buf->size) {
        if (extra > SIZE_MAX / 2)
            out_of_memory();
        buf->bytes = vec_grow(buf->bytes, &buf->capacity, buf->size + extra + 1, 1);
    }
    return buf->bytes + buf->size;
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    if (size)
        memcpy(buf_room(buf, size), bytes, size);
    buf->size += size;
}

static inline void buf_add_byte(struct buf *buf, uint8_t byte)
{
    *buf_room(buf, 1) = byte;
    buf->size++;
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

/* Unsigned LEB128. */
static inline void buf_add_varint(struct buf *buf, uint64_t value)
{
    uint8_t *at = buf_room(buf, 10);
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buf->size = (size_t)(at - buf->bytes);
}

/* A wrapped difference, folded so that small ones of either sign are short. */
static inline void buf_add_zigzag(struct buf *buf, uint64_t difference)
{
    buf_add_varint(buf, difference << 1 ^ (0 - (difference >> 63)));
}

void buf_add_fixed(struct buf *buf, uint64_t value, size_t width);

/* A varint length, then the bytes. */
void buf_add_sized(struct buf *buf, const void *bytes, size_t size);

/* The text and its terminating NUL. NULL counts as empty. */
void buf_add_string(struct buf *buf, const char *text);

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);

/* The contents as a C string, valid until the next change. */
char *buf_text(struct buf *buf);

/* The same, for the caller to free. The buffer becomes empty. */
char *buf_take_text(struct buf *buf);
