/* The options of commands that list functions by cost. */
#pragma once

#include "cli/options/reading.h"
#include "report/text/text_report.h"

extern const struct option_group table_options;
extern const struct option_group table_options_by_name; /* for a command with its own -n */

struct table_settings {
    struct text_options text;
    bool wants_text; /* any of these options was given, so not the UI */
    bool has_rows, has_key, has_format, json;
};

MUST_CHECK struct error *table_take(struct table_settings *table, const struct option *option);

/* After the last option: fills in the defaults, and checks that all agree. */
MUST_CHECK struct error *table_finish(struct table_settings *table, const struct reading *reading);

/* Its SHOWS_ bits. */
unsigned table_shows(const struct table_settings *table);
