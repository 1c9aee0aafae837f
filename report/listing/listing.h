/* A function's source or assembly, with the cost of each line: what annotate and the UI show. */
#pragma once

#include "report/query/calltree.h"
#include "symbol/find/search.h"

enum row_kind {
    ROW_CODE,
    ROW_HEADING,
    ROW_WARNING,
    ROW_COMMENT, /* a source line among instructions, or a gap */
};

struct listing_row {
    enum row_kind kind;
    uint64_t position; /* the line, or the ELF address */
    int64_t self, total;
    const char *text;   /* safe to print */
    const char *arrows; /* the jumps that pass by, in ASCII; NULL in source */
};

/* A zeroed listing is empty. */
struct listing {
    VEC(struct listing_row) rows;
    struct arena texts;
};

struct listing_options {
    text_vec source_dirs;
    const struct search *search;
    bool wants_intel;
};

void listing_deinit(struct listing *listing);

/* The tree must be by function, weighed, and have lines. Errors say what is missing. */
MUST_CHECK struct error *list_source(struct listing *listing, const struct calltree *tree,
                                     uint32_t frame_name, const struct listing_options *options);
MUST_CHECK struct error *list_assembly(struct listing *listing, const struct calltree *tree,
                                       uint32_t frame_name, const struct listing_options *options);

/* The index of the row with the most self time, or failing that, total time. */
size_t listing_hottest(const struct listing *listing);

/* For those two: adds a row that has no cost. */
void listing_say(struct listing *listing, enum row_kind kind, const char *format, ...)
    PRINTF_LIKE(3);
