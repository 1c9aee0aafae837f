/* A comparison as text or JSON. */
#pragma once

#include "format/base/json.h"
#include "format/base/units.h"
#include "report/query/diff.h"
#include "report/text/text_report.h"

void diff_write_text(const struct diff *diff, const struct text_options *options,
                     struct output *out);

/* Adds members to an object that the caller has begun. */
void diff_add_json(const struct diff *diff, const struct text_options *options, struct json *json);

/* "+12.3 ms", with "~" after it if that is noise, and otherwise a space. */
struct short_text format_change(const struct diff *diff, int64_t before, int64_t after);

/* "Total: 1,200 ms before, 900 ms after: -300 ms (-25.0%)", for the caller to free. */
char *diff_totals_text(const struct diff *diff, int64_t before, int64_t after);
