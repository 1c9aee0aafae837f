#include "format/exchange/text_lines.h"

#include <stdio.h>

#include "format/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static enum encoding encoding_of(struct cursor start)
{
    const uint16_t mark = cursor_u16(&start);
    return mark == 0xfeff ? UTF16_LITTLE : mark == 0xfffe ? UTF16_BIG : UTF8;
}

bool text_may_begin(struct cursor start)
{
    return encoding_of(start) != UTF8 || (start.left && !memchr(start.at, 0, start.left));
}

static uint32_t take_utf16(struct cursor *bytes, enum encoding encoding)
{
    uint32_t units[2] = {0};
    for (size_t i = 0; i < 2 && (i == 0 || (units[0] & 0xfc00) == 0xd800); i++) {
        const uint16_t unit = cursor_u16(bytes);
        units[i] = encoding == UTF16_BIG ? __builtin_bswap16(unit) : unit;
    }
    if ((units[1] & 0xfc00) == 0xdc00)
        return 0x10000 + ((units[0] & 0x3ff) << 10 | (units[1] & 0x3ff));
    return (units[0] & 0xf800) == 0xd800 || bytes->failed ? REPLACEMENT_CHARACTER : units[0];
}

/* Adds some of the line. Returns the character that ended it, 0 if it goes on, or EOF. */
static int read_part(struct text_lines *reader)
{
    struct cursor bytes = input_peek(reader->input, reader->encoding == UTF8 ? 4 * KIB : 4);
    const size_t size = bytes.left;
    if (!size)
        return EOF;
    uint32_t last = 0;
    if (reader->encoding == UTF8) {
        size_t length = 0;
        while (length < size && bytes.at[length] != '\n' && bytes.at[length] != '\r')
            length++;
        buf_add(&reader->line, cursor_take(&bytes, length), length);
        last = cursor_u8(&bytes);
    } else if ((last = take_utf16(&bytes, reader->encoding)) != '\n' && last != '\r') {
        utf8_add(&reader->line, last);
        last = 0;
    }
    input_skip(reader->input, size - bytes.left);
    return (int)last;
}

bool text_lines_next(struct text_lines *reader)
{
    reader->line.size = 0;
    for (;;) {
        const int end = read_part(reader);
        const bool ends_last_line = end == '\n' && reader->after_return && !reader->line.size;
        reader->after_return = end == '\r';
        if (end == EOF) /* a line that was cut may have lost digits of its count */
            return reader->line.size && reader->input->gzip_flaw != GZIP_CUT;
        if ((end && !ends_last_line) || reader->line.size > MAX_LINE_LENGTH)
            return true;
    }
}

char *trim_blanks(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

void text_lines_init(struct text_lines *lines, struct input *input)
{
    *lines = (struct text_lines){.input = input, .encoding = encoding_of(input_peek(input, 2))};
}

void text_lines_deinit(struct text_lines *lines)
{
    buf_deinit(&lines->line);
}

struct error *text_lines_take(struct text_lines *lines, char **line)
{
    if (lines->line.size > MAX_LINE_LENGTH)
        return error_new("it is longer than %zu MiB", MAX_LINE_LENGTH / MIB);
    *line = buf_text(&lines->line);
    if (strlen(*line) != lines->line.size)
        return error_new("it holds a NUL byte, so the file is not text");
    *line += text_starts_with(*line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return NULL;
}

void text_add_start(struct buf *out, struct cursor start)
{
    const enum encoding encoding = encoding_of(start);
    if (start.left >= strlen(BYTE_ORDER_MARK) &&
        memcmp(start.at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        cursor_take(&start, strlen(BYTE_ORDER_MARK));
    for (uint32_t last = 0, next; start.left; last = next) {
        next = encoding == UTF8 ? cursor_u8(&start) : take_utf16(&start, encoding);
        if (next != 0xfeff && (next != '\n' || last != '\r'))
            buf_add_byte(out, next == '\r' ? '\n' : next < 0x80 ? (uint8_t)next : '?');
    }
}
