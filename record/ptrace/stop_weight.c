#include "record/ptrace/stop_weight.h"

#include "format/base/macros.h"

/* In periods. */
#define SELDOM_LOOKS 3
#define MAX_WITHOUT_FAIR_STOP 8
#define RECENT_WAIT 20

/* Each sample makes up for this part of what the weights and the clock differ by. */
#define CORRECTION_DIVISOR 8

/* The longest that a kernel's tick may be, and the unit in which /proc gives its count. */
#define LONGEST_TICK (10 * MILLISECOND)

/* Both figures are sampled, so chance parts them by about the root of their size. */
static bool is_overcharged(struct kernel_time time, uint64_t period)
{
    const double over = (double)excess(time.charged, time.counted + LONGEST_TICK);
    return over * over > (double)time.counted * (double)MAX(period, LONGEST_TICK);
}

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

static bool blocks(const struct stop_facts *facts, uint64_t period)
{
    return facts->since_blocked <= RECENT_WAIT * period;
}

static struct stop_weight weigh_unfavoured(const struct stop_facts *facts, uint64_t period,
                                           uint64_t unseen)
{
    if (!facts->was_on_cpu || looks_are_seldom(facts, period) || !blocks(facts, period))
        return (struct stop_weight){
            .counts = true, .weight = (uint64_t)MAX(facts->uncharged, 0), .doubtful = unseen};
    const int64_t expected = (int64_t)facts->since_look;
    const int64_t weight = expected + (facts->uncharged - expected) / CORRECTION_DIVISOR;
    return (struct stop_weight){.counts = true, .weight = (uint64_t)MAX(weight, 0)};
}

struct stop_weight weigh_stop(const struct stop_facts *facts, uint64_t period)
{
    const uint64_t unseen = blocks(facts, period) ? MIN(facts->delay, facts->since_sample) : 0;
    if (stop_may_be_favoured(facts, period)) {
        const uint64_t allowed = excess(facts->in_kernel.counted, facts->in_kernel.charged);
        const uint64_t weight = MIN((uint64_t)MAX(facts->uncharged, 0), allowed);
        return (struct stop_weight){
            .counts = allowed > 0, .weight = weight, .doubtful = MAX(weight, unseen)};
    }
    if (!facts->was_on_cpu && !stands_in(facts, period))
        return (struct stop_weight){.doubtful = unseen};
    struct stop_weight verdict = weigh_unfavoured(facts, period, unseen);
    if (!facts->is_in_syscall || !is_overcharged(facts->in_kernel, period))
        return verdict;
    if (facts->since_user_sample <= MAX_WITHOUT_FAIR_STOP * period)
        verdict = (struct stop_weight){0};
    verdict.doubtful = MIN(facts->since_look, facts->since_sample);
    verdict.exceeds_kernel_time = true;
    return verdict;
}
