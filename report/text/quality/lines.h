/* The lines of a quality header. */
#pragma once

#include "report/text/wait_lines.h"

struct quality_text {
    char *title;          /* what was profiled */
    char *overview;       /* CPU time against wall time, and how it was sampled */
    char *shares;         /* lost, truncated, unnamed, not sampled */
    line_vec answers;     /* what was waited for; only where they are asked for */
    VEC(char *) findings; /* the cause and remedy of each share that matters */
};
