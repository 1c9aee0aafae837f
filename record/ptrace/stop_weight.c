#include "record/ptrace/stop_weight.h"

#include "format/base/macros.h"

/* In periods. */
#define SELDOM_LOOKS 3
#define MAX_WITHOUT_FAIR_STOP 8
#define RECENT_WAIT 20

/* Each sample makes up for this part of what the weights and the clock differ by. */
#define CORRECTION_DIVISOR 8

static bool looks_are_seldom(const struct stop_facts *facts, uint64_t period)
{
    return facts->since_look > SELDOM_LOOKS * period;
}

static bool stands_in(const struct stop_facts *facts, uint64_t period)
{
    return !facts->was_on_cpu && !facts->was_woken &&
           facts->since_sample >
               (looks_are_seldom(facts, period) ? 0 : MAX_WITHOUT_FAIR_STOP * period);
}

bool stop_may_be_favoured(const struct stop_facts *facts, uint64_t period)
{
    return facts->is_in_syscall && (facts->delay || stands_in(facts, period));
}

struct stop_weight weigh_stop(const struct stop_facts *facts, uint64_t period)
{
    const uint64_t uncharged = (uint64_t)MAX(facts->uncharged, 0);
    const bool blocks = facts->since_blocked <= RECENT_WAIT * period;
    const uint64_t unseen = blocks ? MIN(facts->delay, facts->since_sample) : 0;
    if (stop_may_be_favoured(facts, period)) {
        const uint64_t weight = MIN(uncharged, facts->uncharged_in_kernel);
        return (struct stop_weight){facts->uncharged_in_kernel > 0, weight, MAX(weight, unseen)};
    }
    if (!facts->was_on_cpu && !stands_in(facts, period))
        return (struct stop_weight){.doubtful = unseen};
    if (!facts->was_on_cpu || looks_are_seldom(facts, period) || !blocks)
        return (struct stop_weight){true, uncharged, unseen};
    const int64_t expected = (int64_t)facts->since_look;
    const int64_t weight = expected + (facts->uncharged - expected) / CORRECTION_DIVISOR;
    return (struct stop_weight){.counts = true, .weight = (uint64_t)MAX(weight, 0)};
}
