#include "record/perf/coverage.h"

#include "format/base/macros.h"

/* Events do not all start and stop at one instant, so up to one part in so many is no sharing. */
#define TOLERANCE 100

#define MAX_WEIGHT 0x1p62

void coverage_update(struct coverage *coverage, uint64_t enabled, uint64_t running)
{
    coverage->missed = MAX(coverage->missed, excess(enabled, running));
    if (running <= coverage->running)
        return;
    const uint64_t owed =
        coverage->missed > enabled / TOLERANCE ? coverage->missed - coverage->made_up : 0;
    coverage->surcharge = (double)owed / (double)(running - coverage->running);
    coverage->made_up += owed;
    coverage->running = running;
}

uint64_t coverage_scale(const struct coverage *coverage, uint64_t weight)
{
    return weight + (uint64_t)MIN((double)weight * coverage->surcharge + 0.5, MAX_WEIGHT);
}
