/* How often the poller looks. */
#include "format/base/clock.h"
#include "record/poll/pace.h"
#include "tests/unit/unit.h"

#define START (1000 * SECOND)

static void assert_interval(struct pace *pace, uint64_t age, bool has_switches, uint64_t mean)
{
    assert_in_range(pace_next_interval(pace, START + age, has_switches), mean / 2, mean * 3 / 2);
}

TEST(looks_slow_down_in_a_calm_only_if_switch_records_would_tell_of_a_miss)
{
    struct pace pace = pace_begin(START, MILLISECOND, true);
    assert_interval(&pace, 0, true, MILLISECOND);
    assert_interval(&pace, 10 * SECOND, false, MILLISECOND);
    assert_interval(&pace, 160 * MILLISECOND, true, 10 * MILLISECOND);
    pace_note_wait(&pace, START, START + 10 * SECOND, false);
    assert_interval(&pace, 10 * SECOND, true, 40 * MILLISECOND);
    pace_note_wait(&pace, START + 10 * SECOND, START + 10 * SECOND + MILLISECOND, true);
    assert_interval(&pace, 13 * SECOND, true, MILLISECOND);
}

TEST(only_a_poller_for_waits_turns_thrifty)
{
    for (int is_for_waits = 0; is_for_waits < 2; is_for_waits++) {
        struct pace pace = pace_begin(START, MILLISECOND, is_for_waits);
        pace_note_cost(&pace, 20 * MILLISECOND, 100);
        assert_interval(&pace, 0, false, MILLISECOND);
        pace_note_cost(&pace, 30 * MILLISECOND, 100);
        assert_interval(&pace, 0, false, is_for_waits ? 8 * MILLISECOND : MILLISECOND);
    }
}
