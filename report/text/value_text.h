/* Costs as they are shown in columns. */
#pragma once

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/events.h"

/* In the value's own unit: "1.25 s", "3.40 MB", "12,345". */
struct short_text format_value(const struct profile *profile, size_t value, int64_t amount);

/* "12.5%" */
struct short_text format_percent(int64_t part, int64_t whole);

/* " at 999 Hz", " with a period of 100", or nothing if that is not known. */
struct pace_text {
    char text[64];
};
struct pace_text format_pace(const struct profile *profile, size_t value);

/* Instructions per cycle, of amounts by value: "1.25", "~1.25" from few samples, or nothing. */
struct short_text format_ipc(const struct profile *profile, struct ipc_values ipc,
                             const int64_t *amounts);
