/*
 * Decides how often the poller looks. Nothing here reads a clock.
 *
 * The rate asked for is lowered to bound the poller's cost. The threads' clocks tell how long they
 * wait at any rate, and looks only tell where. So a poller that takes no other samples is more
 * thrifty, and slows down further while switch records show that no wait is brief.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pace {
    uint64_t period;
    bool is_only_for_waits;
    uint64_t round_cost, cpu_spent;
    uint64_t calm_since; /* it may lie ahead */
    bool is_slowed_by_calm;
    uint64_t seed;
};

struct pace pace_begin(uint64_t now, uint64_t period, bool is_only_for_waits);

void pace_note_cost(struct pace *pace, uint64_t cpu_time, uint64_t rounds);

/* From switch records: a wait that has ended; or anything else that calls for prompt looks. */
void pace_note_wait(struct pace *pace, uint64_t began, uint64_t ended, bool was_missed);
void pace_note_stir(struct pace *pace, uint64_t time);

/* Jitter keeps the rounds from falling in step with a program that is periodic itself. */
uint64_t pace_next_interval(struct pace *pace, uint64_t now, bool has_switches);
