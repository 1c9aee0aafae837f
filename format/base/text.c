#include "format/base/text.h"

#include <inttypes.h>
#include <stdio.h>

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

void text_add_decimal(struct buf *out, int64_t value, int64_t scale)
{
    char text[48], *const end = text + sizeof text, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (; scale > 1; scale /= 10, rest /= 10)
        if (rest % 10 || at != end)
            *--at = (char)('0' + rest % 10);
    if (at != end)
        *--at = '.';
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    buf_add(out, at, (size_t)(end - at));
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

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_directory(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

PRINTF_LIKE(1) static struct short_text short_printf(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct short_text format_count(uint64_t count)
{
    const struct short_text digits = short_printf("%" PRIu64, count);
    struct short_text result = {0};
    char *out = result.text;
    for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[i];
    }
    return result;
}

/* Three significant digits. */
static struct short_text with_unit(double value, const char *unit)
{
    return short_printf("%.*f %s", (value < 9.995) + (value < 99.95), value, unit);
}

struct short_text format_duration(uint64_t nanoseconds)
{
    const double time = (double)nanoseconds;
    if (nanoseconds == 0)
        return short_printf("0 s");
    if (time < 999.5e3)
        return with_unit(time / 1e3, "us");
    return time < 999.5e6 ? with_unit(time / 1e6, "ms") : with_unit(time / 1e9, "s");
}

struct short_text format_size(uint64_t bytes)
{
    const double size = (double)bytes;
    if (bytes < 1000)
        return short_printf("%" PRIu64 " B", bytes);
    if (size < 999.5e3)
        return with_unit(size / 1e3, "kB");
    return size < 999.5e6 ? with_unit(size / 1e6, "MB") : with_unit(size / 1e9, "GB");
}

struct short_text format_share(double part, double whole)
{
    if (part <= 0 || whole <= 0)
        return short_printf("0%%");
    const double percent = 100 * part / whole;
    return percent < 0.05 ? short_printf("<0.1%%") : short_printf("%.1f%%", percent);
}
