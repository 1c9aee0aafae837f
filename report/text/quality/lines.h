/* The lines of a quality header. */
#pragma once

#include "format/profile/profile.h"

struct quality_text {
    char *title;          /* what was profiled */
    char *overview;       /* CPU time against wall time, and how it was sampled */
    char *shares;         /* lost, truncated, unnamed, not sampled */
    VEC(char *) findings; /* the cause and remedy of each share that matters */
};
