/* Repeated runs in one profile, and what their spread says of a change. */
#pragma once

#include "format/profile/profile.h"

#define RUN_KEY "run" /* a number on each sample, from 1 */
#define MAX_RUNS 1000

struct profile_attribute profile_run_attribute(struct profile *profile, size_t number);

/* 0 for a sample that belongs to none. */
size_t profile_run_of(const struct profile *profile, size_t sample);

/* Makes a timed profile that run, ready to be merged with the others. */
void profile_mark_run(struct profile *profile, uint32_t number);

/* 1 for a profile that has none kept apart. */
size_t profile_run_count(const struct profile *profile);

/* Of one measure, over the runs of one side. */
struct spread {
    double runs, sum, squares;
};

static inline void spread_add(struct spread *spread, double amount)
{
    spread->sum += amount;
    spread->squares += amount * amount;
}

/* Of QUALITY_WALL_TIME or QUALITY_CPU_TIME. */
struct spread spread_of_time(const struct profile *profile, enum quality_figure time);

/* Half the width of the 95% interval of the difference of their means, by Welch's method. */
double spread_margin(struct spread before, struct spread after);
