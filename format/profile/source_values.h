/* Which values a recording's sources give a profile, and what each sample adds to them. */
#pragma once

#include "format/event/source.h"
#include "format/profile/values.h"

struct source_columns {
    bool is_known; /* if not, its samples are skipped */
    bool is_waits, is_counter, is_memory;
    bool is_further; /* an event, but not the first */
    uint64_t period;
    size_t own, wall; /* the values that its weights go to; either may be NO_VALUE */
};

struct source_values {
    size_t periods; /* the value that counts those of the first event, and of waiting */
    size_t count;
    struct source_columns by_source[MAX_SOURCES];
};

/* Adds the values to a profile that has none, with its period and a note on each unknown source. */
struct source_values profile_add_sources(struct profile *profile,
                                         const struct source_list *sources);
