/* When threads are held, and what is believed of a late read, on made-up times. */
#include <unistd.h>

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
    assert_int_equal(hold_after_sample(NOW, 0, 3000, 4000, 0), 0);
    assert_int_equal(hold_after_sample(NOW, 0, 3008, 4000, 0), NOW + 100 * MILLISECOND);
    assert_int_equal(hold_after_sample(NOW, NOW + 5, 8, 4000, 0), NOW + 5 + 2 * SECOND);
    assert_int_equal(hold_after_sample(NOW, NOW + 5, 8, 4000, NOW), NOW + 5 + 100 * MILLISECOND);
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

/* A sample at NOW, whose stack and script frames had been read a millisecond later. */
struct reading {
    struct event sample;
    struct event_notes notes;
};

static struct reading read_late(bool overlap_agrees)
{
    static const struct script_frame interpreted = {.anchor_kind = ANCHOR_STACK};
    return (struct reading){
        .sample = {.kind = EVENT_SAMPLE,
                   .tid = TID,
                   .time = NOW,
                   .sample = {.region_count = 1,
                              .regions = {{STACK, ALL_WORDS, NULL}},
                              .script_count = 1,
                              .scripts = {{1, &interpreted}}}},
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

static bool is_displaced(struct reader_waking waking, uint64_t delay)
{
    struct reading reading = read_late(true);
    const struct ring_record record = {.kind = PERF_SWITCH_OUT,
                                       .event = {.tid = TID, .time = NOW + delay}};
    late_read_look_ahead(&reading.sample, &reading.notes, &record,
                         displacement_deadline(&waking, NOW));
    return reading.notes.displaced;
}

TEST(a_reader_that_never_queued_has_displaced_the_thread_however_slowly)
{
    for (uint64_t delay = MICROSECOND; delay <= SECOND; delay *= 10)
        assert_true(is_displaced((struct reader_waking){NOW - 1, NOW + delay + 1, 0}, delay));
}

TEST(a_thread_that_kept_the_reader_queueing_ran_on_however_briefly)
{
    for (uint64_t queued = MICROSECOND; queued <= SECOND; queued *= 10) {
        const struct reader_waking waking = {NOW - 1, NOW + 100 + queued, queued};
        assert_false(is_displaced(waking, 90 + queued));
        assert_true(is_displaced(waking, 90)); /* it left at once, but for a third thread */
    }
}

TEST(a_sample_that_did_not_wake_the_reader_displaced_nothing)
{
    assert_false(is_displaced((struct reader_waking){0}, 1));
    assert_false(is_displaced((struct reader_waking){NOW + 1, NOW + SECOND, 0}, 5));
    assert_false(is_displaced((struct reader_waking){NOW - SECOND, NOW - 1, 0}, 1));
    assert_false(is_displaced((struct reader_waking){NOW - 9, NOW + SECOND, SECOND + 5}, 1));
}

TEST(a_thread_that_has_written_to_its_stack_is_noticed)
{
    static uint64_t live[4], copy[4];
    const struct event sample = {.tid = (uint32_t)getpid(),
                                 .sample.regions = {{(uintptr_t)live, 4, copy}}};
    const struct late_read read = {.extended_stack = true, .copied_words = 3};
    live[3] = 1; /* the kernel did not copy that */
    assert_true(stack_is_as_copied(&sample, &read));
    live[0] = 1;
    assert_false(stack_is_as_copied(&sample, &read));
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
