/* Following waits to their causes. Each of these rewrites the samples of a timed wall profile. */
#pragma once

#include "report/query/waits/timeline.h"

/*
 * Continues the stack of each wait with its thing, and then with the thread that it waited for and
 * the stacks that this had meanwhile, each in its share. No total changes.
 */
void profile_blame(struct profile *profile);

/*
 * Keeps only the time that made the run as long as it was. It goes back from the end of the thread
 * that ends last among those marked, and over to whichever thread a wait was for.
 */
void profile_keep_critical_path(struct profile *profile, const bool *thread_is_chosen);

/* For both: the samples that will replace a profile's. */
struct new_samples {
    VEC(struct new_sample {
        struct profile_sample sample;
        uint32_t attributes;
        size_t model;
        double share;
    }) items;
};

/* Each gets its share of its model's values. */
void new_samples_install(struct new_samples *samples, struct profile *profile);
