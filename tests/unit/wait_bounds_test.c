/* The ends of a wait, from made-up switch records. */
#include "record/poll/wait_bounds.h"
#include "tests/unit/unit.h"

static void take(struct wait_bounds *bounds, struct switch_record record)
{
    wait_bounds_take(bounds, &record);
}

static struct wait_bounds blocked_at_10_and_seen_at_20(void)
{
    struct wait_bounds bounds = {0};
    take(&bounds, (struct switch_record){.time = 10, .kind = SWITCH_BLOCKED});
    wait_bounds_begin(&bounds, 20);
    return bounds;
}

TEST(a_wait_ends_when_its_thread_next_runs)
{
    struct wait_bounds bounds = blocked_at_10_and_seen_at_20();
    assert_int_equal(wait_bounds_end(&bounds), 0);
    take(&bounds, (struct switch_record){.time = 30, .kind = SWITCH_IN});
    take(&bounds, (struct switch_record){.time = 31, .kind = SWITCH_BLOCKED});
    take(&bounds, (struct switch_record){.time = 40, .kind = SWITCH_IN});
    assert_int_equal(bounds.began, 10);
    assert_int_equal(wait_bounds_end(&bounds), 30);
}

TEST(the_first_waker_ends_a_wait)
{
    struct wait_bounds bounds = blocked_at_10_and_seen_at_20();
    take(&bounds, (struct switch_record){.time = 25, .kind = SWITCH_WOKEN, .waker = 7});
    take(&bounds, (struct switch_record){.time = 26, .kind = SWITCH_WOKEN, .waker = 8});
    take(&bounds, (struct switch_record){.time = 30, .kind = SWITCH_IN});
    assert_int_equal(wait_bounds_end(&bounds), 25);
    assert_int_equal(bounds.waker, 7);
}

TEST(a_late_record_moves_the_start_of_the_wait_that_was_seen)
{
    struct wait_bounds bounds = blocked_at_10_and_seen_at_20();
    take(&bounds, (struct switch_record){.time = 15, .kind = SWITCH_IN});
    take(&bounds, (struct switch_record){.time = 18, .kind = SWITCH_BLOCKED});
    assert_int_equal(bounds.began, 18);
    assert_int_equal(wait_bounds_end(&bounds), 0);
}

TEST(a_wait_that_began_before_its_thread_was_watched_has_its_waker)
{
    struct wait_bounds bounds = {0};
    wait_bounds_begin(&bounds, 20);
    take(&bounds, (struct switch_record){.time = 25, .kind = SWITCH_WOKEN, .waker = 7});
    assert_int_equal(bounds.began, 0);
    assert_int_equal(bounds.waker, 7);
}

TEST(the_records_bound_how_long_a_thread_was_blocked)
{
    struct wait_bounds bounds = blocked_at_10_and_seen_at_20();
    take(&bounds, (struct switch_record){.time = 30, .kind = SWITCH_IN});
    take(&bounds, (struct switch_record){.time = 40, .kind = SWITCH_BLOCKED});
    take(&bounds, (struct switch_record){.time = 43, .kind = SWITCH_IN});
    take(&bounds, (struct switch_record){.time = 50, .kind = SWITCH_IN}); /* it was preempted */
    assert_int_equal(wait_bounds_most_blocked(&bounds, 100), 0);
    take(&bounds, (struct switch_record){.time = 95, .kind = SWITCH_BLOCKED});
    assert_int_equal(wait_bounds_most_blocked(&bounds, 100), 10 + 3 + 5);
}

TEST(no_end_is_known_after_a_gap_in_the_records)
{
    struct wait_bounds bounds = blocked_at_10_and_seen_at_20();
    take(&bounds, (struct switch_record){.time = 25, .kind = SWITCH_GAP});
    take(&bounds, (struct switch_record){.time = 30, .kind = SWITCH_IN});
    assert_int_equal(wait_bounds_end(&bounds), 0);
}
