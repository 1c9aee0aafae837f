#include "report/query/runs.h"

#include <math.h>

#include "format/base/clock.h"
#include "format/profile/attributes.h"

/* In this unit, the squares of a thousand runs of 20 minutes fit. */
#define TIME_STEP (10 * MICROSECOND)

struct profile_attribute profile_run_attribute(struct profile *profile, size_t number)
{
    return (struct profile_attribute){ATTRIBUTE_NUMBER, profile_string(profile, RUN_KEY), 0,
                                      (int64_t)number};
}

size_t profile_run_of(const struct profile *profile, size_t sample)
{
    const struct profile_attribute *run =
        profile_find_attribute(profile, profile_attributes_of(profile, sample), RUN_KEY);
    return run && run->number > 0 && run->number <= MAX_RUNS ? (size_t)run->number : 0;
}

void profile_mark_run(struct profile *profile, uint32_t number)
{
    const size_t set_count = profile->attribute_sets.count;
    AUTO_FREE uint32_t *marked = NEW_ARRAY(uint32_t, set_count);
    for (uint32_t set = 0; set < set_count; set++) {
        AUTO_VEC profile_attribute_vec items = {0};
        for (size_t i = 0; i < profile_attribute_count(profile, set); i++)
            VEC_PUSH(&items, profile_attribute_at(profile, set, i));
        VEC_PUSH(&items, profile_run_attribute(profile, number));
        marked[set] = profile_attribute_set(profile, &items);
    }
    VEC_EXTEND_TO(&profile->sample_attributes, profile->samples.count);
    VEC_FOR (set, &profile->sample_attributes)
        *set = marked[*set];
    uint64_t *figures = profile->quality.figures;
    figures[QUALITY_RUNS] = 1;
    for (size_t i = 0; i < 2; i++) {
        uint64_t *time = &figures[i ? QUALITY_CPU_TIME : QUALITY_WALL_TIME];
        const uint64_t steps = *time / TIME_STEP;
        *time = steps * TIME_STEP; /* so that sums and squares agree */
        figures[i ? QUALITY_CPU_SQUARES : QUALITY_WALL_SQUARES] = steps * steps;
    }
}

size_t profile_run_count(const struct profile *profile)
{
    return (size_t)CLAMP(profile->quality.figures[QUALITY_RUNS], UINT64_C(1), (uint64_t)MAX_RUNS);
}

struct spread spread_of_time(const struct profile *profile, enum quality_figure time)
{
    const uint64_t *figures = profile->quality.figures;
    const double sum = (double)figures[time];
    const uint64_t squares =
        figures[time == QUALITY_CPU_TIME ? QUALITY_CPU_SQUARES : QUALITY_WALL_SQUARES];
    return (struct spread){(double)profile_run_count(profile), sum,
                           (double)squares * TIME_STEP * TIME_STEP};
}

static double variance_of_mean(struct spread spread)
{
    return fmax(spread.squares - spread.sum * spread.sum / spread.runs, 0) / (spread.runs - 1) /
           spread.runs;
}

/* Student's t at 97.5%; beyond the table, the first terms of its series. */
static double critical_t(double freedom)
{
    static const double few[] = {12.71, 12.71, 4.30, 3.18, 2.78};
    return freedom < 5 ? few[(size_t)fmax(freedom, 0)]
                       : 1.96 + 2.372 / freedom + 3.2 / (freedom * freedom);
}

double spread_margin(struct spread before, struct spread after)
{
    const double early = variance_of_mean(before), late = variance_of_mean(after);
    if (!(early + late > 0))
        return 0;
    const double freedom = (early + late) * (early + late) /
                           (early * early / (before.runs - 1) + late * late / (after.runs - 1));
    return critical_t(freedom) * sqrt(early + late);
}
