#include "report/text/value_text.h"

#include "format/base/units.h"
#include "format/profile/values.h"

#include <stdio.h>

/* With fewer, chance alone moves a ratio by a third. */
#define ENOUGH_SAMPLES 20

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

struct pace_text format_pace(const struct profile *profile, size_t value)
{
    const struct event_pace pace = profile_pace_of(profile, value);
    const size_t event =
        profile_value_is_event(profile, value) ? value : profile_sampled_value(profile);
    struct pace_text text = {0};
    if (pace.frequency)
        snprintf(text.text, sizeof text.text, " at %s Hz", format_count(pace.frequency).text);
    else if (pace.period && event != NO_VALUE)
        snprintf(text.text, sizeof text.text, " with a period of %s",
                 format_value(profile, event, pace.period).text);
    return text;
}

struct short_text format_ipc(const struct profile *profile, struct ipc_values ipc,
                             const int64_t *amounts)
{
    struct short_text text = {0};
    if (ipc.cycles == NO_VALUE || amounts[ipc.instructions] <= 0 || amounts[ipc.cycles] <= 0)
        return text;
    const bool is_rough =
        amounts[ipc.instructions] / profile_period_of(profile, ipc.instructions) < ENOUGH_SAMPLES ||
        amounts[ipc.cycles] / profile_period_of(profile, ipc.cycles) < ENOUGH_SAMPLES;
    const double ratio = (double)amounts[ipc.instructions] / (double)amounts[ipc.cycles];
    snprintf(text.text, sizeof text.text, "%s%.*f", is_rough ? "~" : "", ratio < 9.995 ? 2 : 0,
             ratio);
    return text;
}
