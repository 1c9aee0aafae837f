/*
 * Bounds-checked reading of foreign, little-endian bytes. A read past the end yields zero or
 * empty and sets `failed`, which stays set: read a whole structure, then check once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "format/base/macros.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sprof needs a little-endian host");

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.at = bytes, .left = size};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->failed = true;
}

/* Consumes `size` bytes. NULL if they are not there. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *start = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return start;
}

static inline void cursor_copy(struct cursor *cursor, void *target, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(target, bytes, size);
    else
        memset(target, 0, size);
}

/* An unsigned integer of at most 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t width)
{
    uint64_t value = 0;
    cursor_copy(cursor, &value, width);
    return value;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t width)
{
    const unsigned spare_bits = 64 - 8 * (unsigned)width;
    return (int64_t)(cursor_fixed(cursor, width) << spare_bits) >> spare_bits;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_fixed(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_fixed(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_fixed(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_fixed(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    if (cursor->left && *cursor->at < 0x80) {
        cursor->left--;
        return *cursor->at++;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
        const uint8_t byte = *cursor->at++;
        cursor->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
    const size_t left = cursor->left;
    const uint64_t value = cursor_varint(cursor);
    const unsigned spare_bits = 64 - 7 * (unsigned)CLAMP(left - cursor->left, (size_t)1, (size_t)9);
    return (int64_t)(value << spare_bits) >> spare_bits;
}

/* A varint that must not exceed `limit`. */
static inline uint64_t cursor_varint_up_to(struct cursor *cursor, uint64_t limit)
{
    const uint64_t value = cursor_varint(cursor);
    if (value <= limit)
        return value;
    cursor_fail(cursor);
    return 0;
}

static inline uint32_t cursor_varint32(struct cursor *cursor)
{
    return (uint32_t)cursor_varint_up_to(cursor, UINT32_MAX);
}

/* The inverse of buf_add_zigzag. */
static inline uint64_t cursor_zigzag(struct cursor *cursor)
{
    const uint64_t folded = cursor_varint(cursor);
    return folded >> 1 ^ (0 - (folded & 1));
}

/* Consumes `size` bytes and returns a cursor over them. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    return cursor->failed ? (struct cursor){.failed = true} : cursor_over(start, size);
}

/* The same, with the size in a leading varint. */
static inline struct cursor cursor_sized(struct cursor *cursor)
{
    return cursor_part(cursor, cursor_varint(cursor));
}

/* A copy of the cursor, moved on by `offset`. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

/* A NUL-terminated string, borrowed from the bytes. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_take(cursor, (size_t)(end - cursor->at) + 1);
}
