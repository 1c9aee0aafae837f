/* Hardware breakpoints on instructions, and what they cost. */
#pragma once

#include "record/perf/attributes.h"

void breakpoint_set(struct perf_event_attr *attributes, uint64_t address);

/* Times one on a function of sprof's, with or without a sample. Returns 0 or an errno value. */
int breakpoint_time(bool samples, uint64_t *cost);
