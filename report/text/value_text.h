/* Costs as they are shown in columns. */
#pragma once

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/profile/profile.h"

/* In the value's own unit: "1.25 s", "3.40 MB", "12,345". */
struct short_text format_value(const struct profile *profile, size_t value, int64_t amount);

/* "12.5%" */
struct short_text format_percent(int64_t part, int64_t whole);
