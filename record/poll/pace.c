#include "record/poll/pace.h"

#include "format/base/clock.h"
#include "format/base/macros.h"

/* The poller keeps below one part in so many of a CPU. */
#define COST_FACTOR 4
#define THRIFTY_COST_FACTOR 40

/* A short run may spend this much before thrift begins. */
#define ALLOWANCE (40 * MILLISECOND)

/* The longest mean intervals that thrift and calm may bring about. */
#define LONGEST_THRIFTY (60 * MILLISECOND)
#define LONGEST_CALM (40 * MILLISECOND)

/* An interval may be one part in so many of the time since the last brief wait. */
#define CALM_FACTOR 16
#define BRIEF (100 * MILLISECOND)
#define ALERT_AFTER_MISS (3 * SECOND)

struct pace pace_begin(uint64_t now, uint64_t period, bool is_only_for_waits)
{
    return (struct pace){
        .period = period, .is_only_for_waits = is_only_for_waits, .calm_since = now, .seed = now};
}

void pace_note_cost(struct pace *pace, uint64_t cpu_time, uint64_t rounds)
{
    pace->round_cost = (pace->round_cost + cpu_time / rounds) / 2;
    pace->cpu_spent += cpu_time;
}

void pace_note_stir(struct pace *pace, uint64_t time)
{
    pace->calm_since = MAX(pace->calm_since, time);
}

void pace_note_wait(struct pace *pace, uint64_t began, uint64_t ended, bool was_missed)
{
    if (was_missed && pace->is_slowed_by_calm && ended - began > pace->period / 2)
        pace_note_stir(pace, ended + ALERT_AFTER_MISS);
    else if (ended - began < BRIEF)
        pace_note_stir(pace, ended);
}

uint64_t pace_next_interval(struct pace *pace, uint64_t now, bool has_switches)
{
    const uint64_t least = MAX(pace->period, COST_FACTOR * pace->round_cost);
    const uint64_t thrifty = pace->is_only_for_waits && pace->cpu_spent > ALLOWANCE
                                 ? THRIFTY_COST_FACTOR * pace->round_cost
                                 : 0;
    const uint64_t calm = has_switches ? excess(now, pace->calm_since) / CALM_FACTOR : 0;
    pace->is_slowed_by_calm = calm > MAX(least, thrifty);
    const uint64_t mean = MAX(least, MAX(MIN(thrifty, LONGEST_THRIFTY), MIN(calm, LONGEST_CALM)));
    pace->seed = pace->seed * 6364136223846793005U + 1442695040888963407U;
    return mean / 2 + (pace->seed >> 24) % MAX(mean, UINT64_C(1));
}
