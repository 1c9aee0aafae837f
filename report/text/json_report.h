/* Reports as JSON. Costs are whole numbers in the value's own unit. */
#pragma once

#include "report/text/text_report.h"

/* The same choices as for text. With `tree`, the rows are its nodes, each with its
 * parent's index. */
MUST_CHECK struct error *json_write_report(const struct profile *profile,
                                           const struct text_options *options, struct output *out);
