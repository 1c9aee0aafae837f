/* One page that needs no network: a timeline, a flame graph, and tables of what they select. */
#pragma once

#include "format/base/output.h"
#include "report/listing/listing.h"
#include "report/query/diff.h"
#include "report/text/answer_lines.h"

struct html_options {
    const text_vec *header;             /* its first line is the title */
    const struct answer_lines *answers; /* or NULL */
    bool with_lines;
    const struct listing_options *listing; /* NULL for no source lines */
    const struct diff *diff;               /* if the profile is its paired one */
};

void html_write(const struct profile *profile, const struct html_options *options,
                struct output *out);
