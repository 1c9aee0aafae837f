/* The lines with which the first screen answers. They are safe to print. */
#pragma once

#include "report/text/heap_lines.h"

/* A zeroed one is empty, as is that of a profile which does not say what was waited on. */
struct answer_lines {
    line_vec rows; /* the longest first */
    line_vec own;  /* on the user's own code */
    char *idle;    /* NULL unless threads are left out */
    u32_vec idle_tids;
};

/* The rows go with the value. They are of what is selected, but holders are from the whole. */
void answer_lines_init(struct answer_lines *lines, const struct profile *profile, size_t value,
                       const struct selection *selection);
void answer_lines_deinit(struct answer_lines *lines);
