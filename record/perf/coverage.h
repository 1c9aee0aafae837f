/*
 * How much of the target's CPU time its event ran for, as a pure function of two running totals.
 * A hardware counter that others want too runs only in turns. Each sample then also stands for a
 * part of the time that was missed: its weight grows by time enabled over time running, both taken
 * between the last two readings that the counter ran between.
 */
#pragma once

#include <stdint.h>

/* Zero it to begin. */
struct coverage {
    uint64_t running, missed;
    uint64_t made_up; /* the part of `missed` that has gone into a surcharge */
    double surcharge; /* what each unit of weight gains */
};

/* Read `enabled` first: the time between the two reads then cannot seem to have been missed. */
void coverage_update(struct coverage *coverage, uint64_t enabled, uint64_t running);

uint64_t coverage_scale(const struct coverage *coverage, uint64_t weight);
