#include "format/base/buf.h"

void buf_deinit(struct buf *buf)
{
    free(buf->bytes);
    *buf = (struct buf){0};
}

void buf_add_fixed(struct buf *buf, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        buf_add_byte(buf, (uint8_t)(value >> (8 * i)));
}

void buf_add_sized(struct buf *buf, const void *bytes, size_t size)
{
    buf_add_varint(buf, size);
    buf_add(buf, bytes, size);
}

void buf_add_string(struct buf *buf, const char *text)
{
    buf_add_text(buf, text ? text : "");
    buf_add_byte(buf, 0);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    buf_add_text(buf, text);
}

char *buf_text(struct buf *buf)
{
    *buf_room(buf, 1) = 0;
    return (char *)buf->bytes;
}

char *buf_take_text(struct buf *buf)
{
    char *text = buf_text(buf);
    *buf = (struct buf){0};
    return text;
}
