/* Reports as JSON. Costs are whole numbers in the value's own unit. */
#pragma once

#include "format/base/json.h"
#include "report/text/text_report.h"

/* The same choices as for text. With `tree`, rows are its nodes, with their parents' indexes. */
MUST_CHECK struct error *json_write_report(const struct profile *profile,
                                           const struct text_options *options, struct output *out);

/* Opens the object, with the members that every report has. */
void json_begin_report(const struct profile *profile, size_t value, int64_t total,
                       struct json *json);
