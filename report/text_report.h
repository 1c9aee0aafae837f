/* Reports as plain text. */
#pragma once

#include "format/base/output.h"
#include "report/costs.h"

struct text_options {
    size_t value;
    enum frame_key key;
    enum cost_order order;
    size_t rows;        /* of the table; 0 for all */
    double min_percent; /* of the tree */
};

/* The quality header, and a blank line. */
void text_write_header(const struct profile *profile, struct output *out);

void text_write_table(const struct profile *profile, const struct text_options *options,
                      struct output *out);
void text_write_tree(const struct profile *profile, const struct text_options *options,
                     struct output *out);

/* Who waited, and for what: each wait by its innermost function outside the system's libraries. */
void text_write_waits(const struct profile *profile, size_t rows, struct output *out);
