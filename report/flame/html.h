/* One page that needs no network: a flame graph, a table of functions and a filter by thread. */
#pragma once

#include "format/base/output.h"
#include "report/text/answer_lines.h"

struct html_options {
    const text_vec *header;             /* its first line is the title */
    const struct answer_lines *answers; /* or NULL */
    bool with_lines;
};

void html_write(const struct profile *profile, const struct html_options *options,
                struct output *out);
