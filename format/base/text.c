#include "format/base/text.h"

uint32_t utf8_next(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)*text;
    ++*text;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return REPLACEMENT_CHARACTER;
    const int extra = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> extra);
    for (int i = 1; i <= extra; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    const bool surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < smallest[extra] || character > 0x10ffff || surrogate)
        return REPLACEMENT_CHARACTER;
    *text += extra;
    return character;
}

void utf8_add(struct buf *out, uint32_t character)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    int extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buf_add_byte(out, (uint8_t)(lead[extra] | character >> (6 * extra)));
    while (extra-- > 0)
        buf_add_byte(out, (uint8_t)(0x80 | ((character >> (6 * extra)) & 0x3f)));
}

void text_add_units(struct buf *out, struct cursor units, size_t width)
{
    while (units.left >= width) {
        uint32_t character = (uint32_t)cursor_fixed(&units, width);
        if (character >> 10 == 0x36 && units.left >= 2 && units.at[1] >> 2 == 0x37)
            character = 0x10000 + ((character & 0x3ff) << 10 | (cursor_u16(&units) & 0x3ffU));
        utf8_add(out, character >> 11 == 0x1b ? REPLACEMENT_CHARACTER : character);
    }
}

bool is_control_character(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

void text_add_valid(struct buf *out, const char *text)
{
    while (*text)
        utf8_add(out, utf8_next(&text));
}

void text_add_printable(struct buf *out, const char *text)
{
    while (*text) {
        size_t plain = 0;
        while (text[plain] >= ' ' && text[plain] <= '~')
            plain++;
        buf_add(out, text, plain);
        text += plain;
        if (!*text)
            break;
        const uint32_t character = utf8_next(&text);
        if (!is_control_character(character))
            utf8_add(out, character);
        else
            buf_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_starts_with_any(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

bool text_is_among(const char *text, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(text, list[i]) == 0)
            return true;
    return false;
}

size_t text_wrap_length(const char *text, size_t width)
{
    size_t length = strnlen(text, width);
    const char *space = text[length] ? memrchr(text, ' ', length) : NULL;
    if (space)
        return (size_t)(space - text) + 1;
    while ((text[length] & 0xc0) == 0x80)
        length++;
    return length;
}
