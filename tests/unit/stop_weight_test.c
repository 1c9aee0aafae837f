/* What a ptrace stop stands for, on made-up facts. The period is a millisecond. */
#include "format/base/clock.h"
#include "record/ptrace/stop_weight.h"
#include "tests/unit/unit.h"

#define MS MILLISECOND

static void assert_weight(struct stop_facts facts, bool counts, uint64_t weight, uint64_t doubtful)
{
    const struct stop_weight verdict = weigh_stop(&facts, MS);
    assert_int_equal(verdict.counts, counts);
    assert_int_equal(verdict.weight, weight);
    assert_int_equal(verdict.doubtful, doubtful);
}

TEST(a_fair_stop_of_a_thread_that_never_blocks_bears_all_its_cpu_time)
{
    assert_weight(
        (struct stop_facts){
            .was_on_cpu = true, .since_look = MS, .since_blocked = SECOND, .uncharged = 3 * MS},
        true, 3 * MS, 0);
}

TEST(after_a_wait_a_stop_stands_for_the_gap_and_is_corrected_slowly)
{
    assert_weight((struct stop_facts){.was_on_cpu = true, .since_look = MS, .uncharged = 9 * MS},
                  true, 2 * MS, 0);
    assert_weight(
        (struct stop_facts){.was_on_cpu = true, .since_look = MS, .uncharged = -20 * (int64_t)MS},
        true, 0, 0);
}

TEST(a_woken_thread_is_no_sample_of_cpu_time)
{
    assert_weight(
        (struct stop_facts){
            .was_woken = true, .is_in_syscall = true, .since_sample = SECOND, .uncharged = SECOND},
        false, 0, 0);
}

TEST(a_queued_thread_stands_in_only_where_fair_stops_are_rare)
{
    struct stop_facts facts = {.since_look = MS, .since_sample = 2 * MS, .uncharged = 2 * MS};
    assert_weight(facts, false, 0, 0);
    facts.since_sample = facts.uncharged = 9 * MS;
    assert_weight(facts, true, 9 * MS, 0);
    facts.is_in_syscall = true;
    facts.in_kernel = (struct kernel_time){.counted = 10 * MS, .charged = 6 * MS};
    assert_weight(facts, true, 4 * MS, 4 * MS);
}

TEST(time_that_a_thread_kept_from_sprof_is_doubtful_if_it_also_blocks)
{
    struct stop_facts facts = {
        .delay = MS, .since_look = 2 * MS, .since_sample = 2 * MS, .uncharged = 2 * MS};
    assert_weight(facts, false, 0, MS);
    facts.since_blocked = SECOND;
    assert_weight(facts, false, 0, 0);
}

TEST(stops_in_system_calls_count_as_far_as_the_kernel_bears_them_out)
{
    struct stop_facts facts = {.was_on_cpu = true,
                               .is_in_syscall = true,
                               .since_look = MS,
                               .since_sample = MS,
                               .since_blocked = SECOND,
                               .in_kernel = {.counted = SECOND, .charged = 1110 * MS},
                               .uncharged = MS};
    assert_weight(facts, true, MS, 0);
    facts.in_kernel.charged += MS;
    assert_weight(facts, false, 0, MS);
    facts.since_user_sample = 9 * MS;
    assert_weight(facts, true, MS, MS);
    facts.is_in_syscall = false;
    assert_weight(facts, true, MS, 0);
}
