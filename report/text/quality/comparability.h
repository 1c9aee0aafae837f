/* What sets two profiles apart, other than what their programs did. */
#pragma once

#include "report/text/quality/shares.h"

struct comparability {
    VEC(char *) caveats;   /* sentences */
    const char *obstacle;  /* the one of them, if any, for which their totals say nothing */
    bool needs_cpu_time;   /* some is in no stack, so the whole CPU times must be compared */
    bool has_even_samples; /* if not, only those can be */
};

void comparability_init(struct comparability *result, const struct quality_shares sides[2]);
void comparability_deinit(struct comparability *result);
