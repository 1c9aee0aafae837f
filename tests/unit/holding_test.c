/* When threads are held, and what is believed of a late read, on made-up times. */
#include "format/base/clock.h"
#include "record/perf/hold_policy.h"
#include "record/perf/late_reads.h"
#include "tests/unit/unit.h"

#define NOW (1000 * SECOND)
#define DEADLINE (NOW + 100 * MICROSECOND)
#define STACK UINT64_C(0x7000000)
#define MARKS (SAMPLE_JOINED | SAMPLE_CUT_MOVED | SAMPLE_SCRIPT_LATE)

enum {
    TID = 7,
    COPIED_WORDS = 100,
    ALL_WORDS = 400,
};

TEST(threads_are_held_for_as_long_as_the_need_deserves)
{
    assert_int_equal(hold_after_sample(NOW, 0, 3000, 4000), 0);
    assert_int_equal(hold_after_sample(NOW, 0, 3008, 4000), NOW + 100 * MILLISECOND);
    assert_int_equal(hold_after_sample(NOW, NOW + 5, 8, 4000), NOW + 5 + 2 * SECOND);
    assert_int_equal(hold_after_birth(NOW), NOW + 20 * MILLISECOND);
}

TEST(wakeups_become_prompt_at_once_and_quiet_after_a_while)
{
    struct wakeup_state wakeups = {.can_be_quiet = true};
    assert_false(wakeups_must_change(&wakeups, NOW, NOW + 1));
    assert_false(wakeups_must_change(&wakeups, NOW + 20 * MILLISECOND - 1, NOW));
    assert_true(wakeups_must_change(&wakeups, NOW + 20 * MILLISECOND, NOW));

    /* What a change cost delays going quiet, and never going prompt. */
    wakeups_note_cost(&wakeups, NOW, NOW + 2 * MILLISECOND);
    assert_false(wakeups_must_change(&wakeups, NOW + 100 * MILLISECOND - 1, 0));
    assert_true(wakeups_must_change(&wakeups, NOW + 100 * MILLISECOND, 0));
    wakeups.is_quiet = true;
    assert_false(wakeups_must_change(&wakeups, NOW, NOW));
    assert_true(wakeups_must_change(&wakeups, NOW, NOW + 1));
}

TEST(wakeups_stay_prompt_while_paused_or_without_quiet_events)
{
    assert_false(wakeups_must_change(&(struct wakeup_state){0}, NOW, 0));
    struct wakeup_state wakeups = {.can_be_quiet = true, .is_quiet = true};
    wakeups_note_pause(&wakeups, true, NOW);
    assert_false(wakeups.is_quiet || wakeups_must_change(&wakeups, 2 * NOW, 0));
    wakeups_note_pause(&wakeups, false, NOW);
    assert_false(wakeups_must_change(&wakeups, NOW + 20 * MILLISECOND - 1, 0));
    assert_true(wakeups_must_change(&wakeups, NOW + 20 * MILLISECOND, 0));
}

TEST(a_change_is_repeated_for_threads_born_around_it)
{
    struct wakeup_state wakeups = {.can_be_quiet = true};
    assert_false(wakeups_may_be_missed(&wakeups, 1));
    wakeups.changed_at = NOW;
    assert_true(wakeups_may_be_missed(&wakeups, NOW - SECOND));
    assert_true(wakeups_may_be_missed(&wakeups, NOW + 250 * MILLISECOND - 1));
    assert_false(wakeups_may_be_missed(&wakeups, NOW + 250 * MILLISECOND));
    wakeups.is_paused = true;
    assert_false(wakeups_may_be_missed(&wakeups, NOW));
}

/* How long a thread may take to leave, if the reader needed `delivery` besides its time queueing.
 */
static uint64_t allowance(struct delivery_gauge *gauge, uint64_t delivery, uint64_t queued)
{
    const struct reader_waking waking = {NOW - 1, NOW + delivery + queued, queued};
    return displacement_deadline(gauge, &waking, NOW) - NOW;
}

TEST(a_reader_that_never_queued_has_displaced_the_thread_however_slowly)
{
    struct delivery_gauge gauge = {.usual = 20 * MICROSECOND};
    assert_int_equal(allowance(&gauge, 5 * MILLISECOND, 0), 5 * MILLISECOND);
}

TEST(time_that_a_reader_queued_is_no_excuse_for_the_thread)
{
    for (uint64_t delivery = 8 * MICROSECOND; delivery < 10 * MILLISECOND; delivery *= 10) {
        struct delivery_gauge gauge = {.last = delivery};
        assert_int_equal(allowance(&gauge, delivery, 1), delivery * 3 / 2);
        assert_int_equal(allowance(&gauge, delivery, SECOND), delivery * 3 / 2);
    }
}

TEST(a_stalled_delivery_does_not_widen_the_allowance_for_others)
{
    struct delivery_gauge gauge = {0};
    assert_int_equal(allowance(&gauge, SECOND, 1), 0);
    assert_int_equal(allowance(&gauge, 16 * MICROSECOND, 1), 24 * MICROSECOND);
    assert_int_equal(allowance(&gauge, SECOND, 1), 27 * MICROSECOND);
    gauge.usual = SECOND;
    assert_int_equal(allowance(&gauge, 16 * MICROSECOND, 1), 48 * MICROSECOND);
}

TEST(a_sample_that_did_not_wake_the_reader_proves_and_teaches_nothing)
{
    const struct reader_waking wakings[] = {
        {0},
        {NOW + 1, NOW + SECOND, 0},      /* it was taken before the reader slept */
        {NOW - SECOND, NOW - 1, 0},      /* or after it woke */
        {NOW - 1, NOW + SECOND, SECOND}, /* or while it queued */
    };
    struct delivery_gauge gauge = {0};
    for (size_t i = 0; i < ARRAY_SIZE(wakings); i++)
        assert_int_equal(displacement_deadline(&gauge, &wakings[i], NOW), NOW);
    gauge.usual = 10;
    assert_int_equal(displacement_deadline(&gauge, NULL, NOW), NOW + 15);
}

/* A sample at NOW, whose stack and script frames had been read a millisecond later. */
struct reading {
    struct event sample;
    struct event_notes notes;
};

static struct reading read_late(bool overlap_agrees)
{
    return (struct reading){
        .sample = {.kind = EVENT_SAMPLE,
                   .tid = TID,
                   .time = NOW,
                   .sample = {.region_count = 1,
                              .regions = {{STACK, ALL_WORDS, NULL}},
                              .script_count = 1}},
        .notes.late_read = {.end_time = NOW + MILLISECOND,
                            .extended_stack = true,
                            .overlap_agrees = overlap_agrees,
                            .copied_words = COPIED_WORDS},
    };
}

static void switch_out(struct reading *reading, uint32_t tid, uint64_t delay, bool is_next)
{
    const struct ring_record record = {.kind = PERF_SWITCH_OUT,
                                       .event = {.tid = tid, .time = NOW + delay}};
    late_read_look_ahead(&reading->sample, &reading->notes, &record, is_next ? DEADLINE : 0);
}

static void sample_again(struct reading *reading, uint32_t tid, uint64_t word)
{
    struct ring_record record = {.kind = PERF_EVENT, .event = {.tid = tid, .time = NOW + 1}};
    record.event.sample.registers[arch_native()->sp] = STACK + 8 * word;
    late_read_look_ahead(&reading->sample, &reading->notes, &record, 0);
}

static void assert_judged(struct reading reading, struct switch_in only_switch, uint32_t marks)
{
    late_read_judge(&reading.sample, &reading.notes, &(switch_in_vec){&only_switch, 1, 1});
    assert_int_equal(reading.sample.sample.flags & MARKS, marks);
    assert_int_equal(reading.sample.sample.regions[0].word_count,
                     marks & SAMPLE_CUT_MOVED ? COPIED_WORDS : ALL_WORDS);
}

TEST(a_late_read_is_unmarked_only_if_the_thread_was_held)
{
    struct reading reading = read_late(false);
    switch_out(&reading, TID, 100 * MICROSECOND, true);
    assert_judged(reading, (struct switch_in){NOW + MILLISECOND + 1, TID}, 0);
    assert_judged(reading, (struct switch_in){NOW - 1, TID}, 0);
    assert_judged(reading, (struct switch_in){NOW + 5, TID + 1}, 0);
    assert_judged(reading, (struct switch_in){NOW + MILLISECOND, TID},
                  SAMPLE_CUT_MOVED | SAMPLE_SCRIPT_LATE);
}

TEST(a_thread_that_ran_on_before_it_left_was_not_held)
{
    const struct {
        uint32_t tid;
        uint64_t delay;
        bool is_next;
    } exits[] = {{TID, 100 * MICROSECOND + 1, true}, {TID, 5, false}, {TID + 1, 5, true}};
    for (size_t i = 0; i < ARRAY_SIZE(exits); i++) {
        struct reading reading = read_late(true);
        switch_out(&reading, exits[i].tid, exits[i].delay, exits[i].is_next);
        assert_judged(reading, (struct switch_in){0}, SAMPLE_JOINED | SAMPLE_SCRIPT_LATE);
    }
}

TEST(an_overlap_proves_nothing_once_the_thread_has_returned_past_it)
{
    struct reading reading = read_late(true);
    sample_again(&reading, TID, COPIED_WORDS);         /* still within the kernel's copy */
    sample_again(&reading, TID, ALL_WORDS + 1);        /* on another stack */
    sample_again(&reading, TID + 1, COPIED_WORDS + 1); /* another thread */
    assert_judged(reading, (struct switch_in){0}, SAMPLE_JOINED | SAMPLE_SCRIPT_LATE);
    sample_again(&reading, TID, COPIED_WORDS + 1);
    assert_judged(reading, (struct switch_in){0}, SAMPLE_CUT_MOVED | SAMPLE_SCRIPT_LATE);
}

TEST(a_sample_that_needed_no_read_is_never_marked)
{
    struct reading reading = read_late(false);
    reading.notes.late_read = (struct late_read){0};
    assert_judged(reading, (struct switch_in){NOW + 1, TID}, 0);
}
