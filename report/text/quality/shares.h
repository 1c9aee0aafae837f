/*
 * The quality header's numbers, for what a view shows. Stacks tell what is truncated or unnamed, so
 * those follow any selection and value. The rest was only counted, for the whole recording.
 */
#pragma once

#include "report/query/selection.h"

/* A profile, and what a view that selects for itself keeps of it. */
struct shown {
    const struct profile *profile;
    size_t value;
    const struct selection *selection; /* this and the next are NULL for all of it */
    const struct selector *selector;
};

static inline struct shown all_of(const struct profile *profile)
{
    return (struct shown){.profile = profile, .value = profile->default_value};
}

struct module_shares {
    double unnamed;   /* with the innermost frame here */
    double truncated; /* with the outermost one here */
    bool is_shown;
};

/* The shares are fractions from 0 to 1. */
struct quality_shares {
    const struct profile *profile;
    size_t value;
    int64_t total;                         /* of that value */
    int64_t event_totals[MAX_VALUE_TYPES]; /* by value, where there are several events */
    double lost, truncated, unnamed, guessed, not_sampled;
    double inferred, joined, script_late; /* the kinds of guess */
    double under_unnamed_jit;             /* with such a frame anywhere in the stack */
    struct module_shares *modules;        /* by module */
    uint64_t cpu_time, wall_time, samples;

    bool counts_running, counts_waiting; /* what the value covers */
    bool counts_events;                  /* and not time that the CPU's clock can vouch for */
    bool is_part;                        /* some samples, or some time, were left out */
    bool is_filtered;                    /* and not just by time */
    /* These could not be narrowed to what is shown. */
    bool guessed_is_whole, cpu_time_is_whole, samples_are_whole;
};

void quality_shares_init(struct quality_shares *shares, struct shown shown);
void quality_shares_deinit(struct quality_shares *shares);
#define AUTO_QUALITY_SHARES CLEANUP(quality_shares_deinit)

static inline double fraction(uint64_t part, uint64_t whole)
{
    return whole ? (double)MIN(part, whole) / (double)whole : 0;
}

/* Of the whole recording. */
static inline double share_of_samples(const struct profile *profile, uint64_t samples)
{
    return fraction(samples, profile->quality.figures[QUALITY_PERIODS]);
}
