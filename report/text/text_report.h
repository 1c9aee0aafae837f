/* Reports as plain text. */
#pragma once

#include "format/base/output.h"
#include "report/query/costs.h"
#include "report/text/answer_lines.h"

struct text_options {
    size_t value;
    enum frame_key key;
    enum grouping owner; /* if there is one, rows are of that and not of frames */
    const char *label;   /* the key, if that is a label */
    uint64_t from, to;   /* the stretch that was selected, as in a selection */
    enum cost_order order;
    size_t rows;                        /* of the table; 0 for all */
    bool shares_rows;                   /* two tables take half each */
    const struct answer_lines *answers; /* for the table, or NULL */
    bool is_blamed;                     /* so a waiting stack need not end in its wait */
    bool tree, is_reversed;
    double min_percent;           /* of the tree */
    const char *neighbours_of[2]; /* by direction: a function's name, or NULL */
};

/* The quality header, and a blank line. */
void text_write_header(const struct profile *profile, struct output *out);

/* The header, and then the view that the options choose. */
MUST_CHECK struct error *text_write_report(const struct profile *profile,
                                           const struct text_options *options, struct output *out);

/* "Function", "Line" and so on. */
const char *key_heading(enum frame_key key);
const char *row_heading(const struct text_options *options);
