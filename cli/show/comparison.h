/* What diff and compare share: from two files to a view, and the check for CI. */
#pragma once

#include "cli/options/table_options.h"
#include "cli/show/browse.h"
#include "cli/show/export.h"
#include "report/query/diff.h"
#include "report/text/quality/comparability.h"

extern const struct option_group limit_options, comparison_formats;

struct comparison {
    struct reading reading;
    struct table_settings table;
    struct export_settings export;
    double limit; /* negative if there is none */
    struct browser browser;
    struct profile sides[2];
    struct diff diff;
    struct comparability comparability;
    struct strtab texts;
    text_vec quality_lines;
    size_t header_lines;
};

void comparison_init(struct comparison *settings);
void comparison_deinit(struct comparison *settings);

/* Takes an option of those groups, of tables, graphs or reading. */
MUST_CHECK struct error *comparison_take(struct comparison *settings, const struct option *option);

/* Call it after the last option. Its errors are of usage. */
MUST_CHECK struct error *comparison_finish(struct comparison *settings);

/* The reading must have two paths. */
MUST_CHECK struct error *comparison_show(struct comparison *settings);
