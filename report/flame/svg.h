/* A flame graph as one SVG file, with tooltips, zoom and search. */
#pragma once

#include "format/base/output.h"
#include "report/query/diff.h"

struct svg_options {
    const text_vec *header; /* the first line is the title */
    bool with_lines;
    bool inverted; /* the root is at the top */
    bool reversed;
};

void svg_write(const struct profile *profile, const struct svg_options *options,
               struct output *out);

/* Each stack is as wide as on its dearer side, so that what has gone shows too. */
void svg_write_diff(const struct diff *diff, const struct svg_options *options, struct output *out);
