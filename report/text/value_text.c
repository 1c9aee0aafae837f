#include "report/text/value_text.h"

#include "format/base/units.h"
#include "format/profile/values.h"

#include <stdio.h>

struct short_text format_value(const struct profile *profile, size_t value, int64_t amount)
{
    const uint64_t size = amount < 0 ? -(uint64_t)amount : (uint64_t)amount;
    const bool bytes =
        strcmp(profile_text(profile, profile->value_types[value].unit), "bytes") == 0;
    struct short_text text = profile_value_is_time(profile, value) ? format_duration(size)
                             : bytes                               ? format_size(size)
                                                                   : format_count(size);
    const int64_t scale = profile_value_scale(profile, value);
    if (scale > 1)
        snprintf(text.text, sizeof text.text, "%.2f", (double)size / (double)scale);
    if (amount < 0) {
        memmove(text.text + 1, text.text, sizeof text.text - 2);
        text.text[0] = '-';
    }
    return text;
}

struct short_text format_percent(int64_t part, int64_t whole)
{
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%.1f%%",
             whole ? 100.0 * (double)part / (double)whole : 0.0);
    return text;
}
