/* The table of processes, threads, commands or cgroups, as text and as JSON. */
#pragma once

#include "report/text/text_report.h"

/* Each writes a whole report, as text_write_report and json_write_report do. */
void owners_write_text(const struct profile *profile, const struct text_options *options,
                       struct output *out);

void owners_write_json(const struct profile *profile, const struct text_options *options,
                       struct output *out);
