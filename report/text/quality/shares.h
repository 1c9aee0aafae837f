/* The quality header's numbers. */
#pragma once

#include "format/profile/profile.h"

/* Fractions from 0 to 1. */
struct quality_shares {
    double lost, truncated, unnamed, guessed, not_sampled;
};
struct quality_shares quality_shares_of(const struct profile *profile);

static inline double fraction(uint64_t part, uint64_t whole)
{
    return whole ? (double)MIN(part, whole) / (double)whole : 0;
}

static inline double share_of_samples(const struct profile *profile, uint64_t samples)
{
    return fraction(samples, profile->quality.figures[QUALITY_PERIODS]);
}
