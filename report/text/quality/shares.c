#include "report/text/quality/shares.h"

#include "format/profile/values.h"

struct quality_shares quality_shares_of(const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t lost = figures[QUALITY_LOST_SAMPLES] + figures[QUALITY_DAMAGED_SAMPLES];
    struct quality_shares shares = {
        .lost = fraction(lost, lost + figures[QUALITY_PERIODS]),
        .truncated = share_of_samples(profile, quality_truncated(&profile->quality)),
        .unnamed = share_of_samples(profile, figures[QUALITY_UNNAMED]),
        .guessed = share_of_samples(profile, figures[QUALITY_GUESSED] + figures[QUALITY_JOINED] +
                                                 figures[QUALITY_SCRIPT_LATE]),
    };
    if (profile_times_cpu(profile)) {
        const uint64_t explained =
            figures[QUALITY_SAMPLED_CPU_TIME] + lost * (uint64_t)profile->period;
        shares.not_sampled =
            fraction(excess(figures[QUALITY_CPU_TIME], explained), figures[QUALITY_CPU_TIME]);
    }
    return shares;
}
