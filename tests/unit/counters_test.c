/* What the perf_event sampler makes of its counters' times, on made-up readings. */
#include "format/base/clock.h"
#include "record/perf/attributes.h"
#include "record/perf/coverage.h"
#include "record/perf/newborns.h"
#include "record/proc/time_namespace.h"
#include "tests/unit/unit.h"

TEST(a_counter_that_always_runs_is_not_scaled)
{
    struct coverage coverage = {0};
    assert_int_equal(coverage_scale(&coverage, 7), 7);
    coverage_update(&coverage, 0, SECOND); /* nothing tells the time enabled */
    coverage_update(&coverage, 2 * SECOND, 2 * SECOND + 5);
    assert_int_equal(coverage.missed, 0);
    coverage_update(&coverage, 3 * SECOND, 3 * SECOND - MILLISECOND);
    assert_int_equal(coverage_scale(&coverage, 1000000), 1000000);
}

TEST(a_shared_counter_is_scaled_by_time_enabled_over_time_running)
{
    struct coverage coverage = {0};
    coverage_update(&coverage, 4 * SECOND, SECOND);
    assert_int_equal(coverage_scale(&coverage, 1000), 4000);
    coverage_update(&coverage, 7 * SECOND, 3 * SECOND);
    assert_int_equal(coverage_scale(&coverage, 1000), 1500);
    coverage_update(&coverage, 8 * SECOND, 4 * SECOND);
    assert_int_equal(coverage_scale(&coverage, 1000), 1000);
    assert_int_equal(coverage.missed, 4 * SECOND);
}

TEST(time_in_which_a_counter_never_ran_goes_to_its_next_samples)
{
    struct coverage coverage = {0};
    coverage_update(&coverage, 2 * SECOND, 0);
    assert_int_equal(coverage.missed, 2 * SECOND);
    coverage_update(&coverage, 3 * SECOND, SECOND);
    assert_int_equal(coverage_scale(&coverage, 1000), 3000);
}

static void see(struct newborns *newborns, enum event_kind kind, uint32_t tid, uint32_t parent)
{
    newborns_see(newborns, &(struct event){.kind = kind, .tid = tid, .parent.tid = parent});
}

TEST(each_birth_while_sampling_counts_once)
{
    struct newborns newborns = {0};
    see(&newborns, EVENT_THREAD, 1, 0);
    see(&newborns, EVENT_THREAD, 2, 1);
    see(&newborns, EVENT_THREAD, 3, 1);
    newborns.is_paused = true;
    see(&newborns, EVENT_THREAD, 4, 1);
    newborns.is_paused = false;
    see(&newborns, EVENT_EXIT, 3, 1);
    for (uint32_t i = 0; i < 8; i++)
        see(&newborns, EVENT_SAMPLE, 1 + i / 2, 0);
    assert_int_equal(newborns.count, 2);
    assert_int_equal(newborns.sampled_count, 1);
    assert_int_equal(newborns.unsampled.count, 0);
    newborns_deinit(&newborns);
}

TEST(build_ids_are_asked_only_of_kernels_that_keep_them_from_other_listeners)
{
    static const char *const harmful[] = {"", "5.12.0", "6.12.9-amd64", "7.2.11", "7.3.0-rc1"};
    static const char *const harmless[] = {"7.3.0", "7.3.2-arch1-1", "7.10.0-rc1", "8.0"};
    for (size_t i = 0; i < ARRAY_SIZE(harmful); i++)
        assert_false(perf_build_ids_are_harmless(harmful[i]));
    for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
        assert_true(perf_build_ids_are_harmless(harmless[i]));
}

TEST(a_shifted_time_does_not_wrap)
{
    assert_int_equal(time_shifted(50, 7), 57);
    assert_int_equal(time_shifted(50, -7), 43);
    assert_int_equal(time_shifted(50, -50), 1);
    assert_int_equal(time_shifted(50, INT64_MIN), 1);
}
