#include "format/base/units.h"

#include <inttypes.h>
#include <stdio.h>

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
