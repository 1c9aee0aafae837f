/* The wait ledger, on made-up looks. Times are in milliseconds, which is also the period. */
#include "format/base/buf.h"
#include "format/base/clock.h"
#include "record/poll/wait_ledger.h"
#include "tests/unit/unit.h"

#define START (1000 * SECOND)

struct books {
    struct wait_ledger ledger;
    struct look last;
    uint64_t totals[CHARGE_RUNNABLE + 1];
    struct wait_charges charges; /* of the last look */
};

static struct books open_books(void)
{
    return (struct books){.ledger = ledger_open(START, (struct thread_clocks){0}, MILLISECOND),
                          .last = {.time = START, .state = THREAD_RUNNING}};
}

static void add_up(struct books *books, struct wait_charges charges)
{
    books->charges = charges;
    for (size_t i = 0; i < charges.count; i++)
        books->totals[charges.items[i].kind] += charges.items[i].length;
}

static void take_look(struct books *books, struct look look, bool can_read_stack)
{
    const bool has_stack = can_read_stack && ledger_wants_stack(&books->ledger, &look);
    add_up(books, ledger_charge(&books->ledger, &books->last, &look, has_stack));
    books->last = look;
}

static struct look seen(uint64_t time, enum thread_state state, uint64_t cpu, uint64_t queued,
                        uint64_t slices)
{
    return (struct look){.time = START + time * MILLISECOND,
                         .clocks = {cpu * MILLISECOND, queued * MILLISECOND, slices},
                         .state = state};
}

static void running(struct books *books, uint64_t time, uint64_t cpu, uint64_t queued,
                    uint64_t slices)
{
    take_look(books, seen(time, THREAD_RUNNING, cpu, queued, slices), true);
}

static void blocked(struct books *books, uint64_t time, uint64_t cpu, uint64_t queued,
                    uint64_t slices)
{
    take_look(books, seen(time, THREAD_BLOCKED, cpu, queued, slices), true);
}

static void close_books(struct books *books)
{
    add_up(books, ledger_close(&books->ledger, &books->last.clocks));
}

/* The kinds and lengths that the last look gave, as in "same 5, new 2". */
static void assert_charged(const struct books *books, const char *expected)
{
    static const char *const names[] = {"new",   "same",      "unplaced",
                                        "woken", "preempted", "runnable"};
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < books->charges.count; i++)
        buf_printf(&text, "%s%s %g", i ? ", " : "", names[books->charges.items[i].kind],
                   (double)books->charges.items[i].length / MILLISECOND);
    assert_string_equal(buf_text(&text), expected);
}

static void blocked_with_records(struct books *books, uint64_t time, uint64_t cpu, uint64_t slices,
                                 uint64_t ended_wait)
{
    struct look look = seen(time, THREAD_BLOCKED, cpu, 0, slices);
    look.will_know_ends = true;
    look.round_gap = 10 * MILLISECOND;
    look.ended_wait = ended_wait * MILLISECOND;
    take_look(books, look, true);
}

TEST(a_long_wait_gets_just_its_own_length)
{
    struct books books = open_books();
    /* Brief waits have taken 7 when one of 200 begins at 8. Its thread is next looked at late. */
    blocked_with_records(&books, 10, 1, 9, 0);
    assert_charged(&books, "new 0");
    blocked_with_records(&books, 212, 2, 10, 200);
    assert_charged(&books, "same 200, new 0");
}

TEST(a_wait_that_might_have_been_missed_stands_for_those_that_were)
{
    struct books books = open_books();
    blocked_with_records(&books, 10, 1, 9, 0);
    blocked_with_records(&books, 12, 2, 10, 3);
    assert_charged(&books, "same 9, new 0");
}

TEST(a_wait_stands_for_missed_ones_of_about_its_length)
{
    struct books books = open_books();
    blocked_with_records(&books, 80, 0, 4, 0);
    blocked_with_records(&books, 81, 1, 5, 20);
    assert_charged(&books, "same 80, new 0");
}

TEST(a_wait_gets_what_is_neither_running_nor_queueing)
{
    struct books books = open_books();
    blocked(&books, 10, 4, 1, 1);
    assert_charged(&books, "runnable 1, new 5");
    blocked(&books, 11, 4, 1, 1);
    blocked(&books, 30, 4, 1, 1);
    assert_charged(&books, "");
    running(&books, 31, 5, 1, 2);
    assert_charged(&books, "same 20");
}

TEST(a_long_wait_is_sent_as_it_goes)
{
    struct books books = open_books();
    blocked(&books, 1, 0, 0, 0);
    assert_charged(&books, "new 1");
    blocked(&books, 900, 0, 0, 0);
    assert_charged(&books, "");
    blocked(&books, 901, 0, 0, 0);
    assert_charged(&books, "same 900");
    blocked(&books, 1000, 0, 0, 0);
    assert_true(ledger_extend_wait(&books.ledger, 7 * MILLISECOND));
    close_books(&books);
    assert_charged(&books, "same 106");
    assert_false(ledger_extend_wait(&books.ledger, MILLISECOND));
}

TEST(waits_that_no_look_saw_go_to_the_next_that_one_sees)
{
    struct books books = open_books();
    running(&books, 10, 6, 0, 3);
    running(&books, 20, 12, 0, 6);
    assert_charged(&books, "");
    blocked(&books, 21, 12, 0, 6);
    assert_charged(&books, "new 9");
}

TEST(waits_that_are_never_seen_are_charged_to_no_stack)
{
    struct books books = open_books();
    running(&books, 200, 100, 0, 50);
    assert_charged(&books, "");
    running(&books, 240, 120, 0, 60);
    assert_charged(&books, "unplaced 100"); /* the clocks may lag by the other 20 */
}

TEST(a_wait_after_a_long_run_gets_only_its_own_stretch)
{
    struct books books = open_books();
    running(&books, 150, 110, 0, 20);
    blocked(&books, 152, 110, 0, 20);
    assert_charged(&books, "unplaced 40, new 2");
}

TEST(time_stolen_while_running_is_runnable_and_not_blocked)
{
    struct books books = open_books();
    running(&books, 50, 30, 0, 0);
    blocked(&books, 52, 30, 0, 0);
    assert_charged(&books, "new 2");
    close_books(&books);
    assert_charged(&books, "runnable 20");
}

TEST(a_hold_is_runnable_and_no_sign_of_a_wait)
{
    struct books books = open_books();
    ledger_add_hold(&books.ledger, 3 * MILLISECOND);
    running(&books, 20, 10, 0, 1); /* 7 more were stolen */
    assert_charged(&books, "runnable 3");
    blocked(&books, 21, 10, 0, 1);
    assert_charged(&books, "new 1");
}

TEST(holds_that_were_overestimated_cost_only_a_wait_that_comes_soon)
{
    const struct {
        uint64_t run;
        const char *second_look;
    } cases[] = {{50, "same 6"}, {500, "same 10"}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct books books = open_books();
        const uint64_t run = cases[i].run;
        blocked(&books, 0, 0, 0, 0);
        ledger_add_hold(&books.ledger, 5 * MILLISECOND);
        running(&books, run, run, 0, 1);
        blocked(&books, run + 1, run, 0, 1);
        assert_charged(&books, "new 0");
        blocked(&books, run + 11, run, 0, 1);
        close_books(&books);
        assert_charged(&books, cases[i].second_look);
    }
}

TEST(a_woken_thread_is_not_blocked_while_it_queues)
{
    struct books books = open_books();
    blocked(&books, 10, 2, 0, 1);
    running(&books, 20, 2, 0, 1); /* woken at 12, which does not show yet */
    assert_charged(&books, "");
    running(&books, 31, 3, 18, 2);
    assert_charged(&books, "same 2, woken 18");
}

TEST(a_turn_after_a_missed_wait_goes_to_the_place_that_was_recognized)
{
    for (int is_recognized = 0; is_recognized <= 1; is_recognized++) {
        struct books books = open_books();
        struct look met = seen(2, THREAD_RUNNING, 2, 0, 3);
        met.queueing = QUEUEING_WOKEN;
        take_look(&books, met, is_recognized);
        assert_charged(&books, is_recognized ? "new 0" : "");
        running(&books, 8, 3, 5, 4);
        assert_charged(&books, "woken 5");
        assert_int_equal(books.charges.doubtful, is_recognized ? 0 : 5 * MILLISECOND);
    }
}

TEST(a_preempted_thread_queues_where_it_ran)
{
    struct books books = open_books();
    struct look met = seen(2, THREAD_RUNNING, 2, 0, 1);
    met.queueing = QUEUEING_PREEMPTED;
    take_look(&books, met, true);
    running(&books, 7, 3, 4, 2);
    assert_charged(&books, "preempted 4");
    assert_int_equal(books.charges.doubtful, 0);
}

TEST(a_flush_gives_up_the_waiting_before_a_mark)
{
    struct books books = open_books();
    blocked(&books, 1, 0, 0, 0);
    blocked(&books, 301, 0, 0, 0);
    add_up(&books, ledger_flush(&books.ledger, 2 * MILLISECOND));
    assert_charged(&books, "same 298");
    close_books(&books);
    assert_charged(&books, "same 2");
}

TEST(two_waits_share_the_time_between_seldom_looks)
{
    struct books books = open_books();
    blocked(&books, 10, 0, 0, 0);
    blocked(&books, 52, 2, 0, 1);
    assert_charged(&books, "same 20, new 20");
}

TEST(a_wait_whose_stack_was_missed_or_dropped_is_read_again)
{
    struct books books = open_books();
    take_look(&books, seen(5, THREAD_BLOCKED, 1, 0, 1), false);
    assert_charged(&books, "");
    blocked(&books, 6, 1, 0, 1);
    assert_charged(&books, "new 5");
    ledger_forget_wait(&books.ledger);
    blocked(&books, 8, 1, 0, 1);
    assert_charged(&books, "new 2");
}

/* A thread runs, blocks and queues at random, and is looked at now and then. */
TEST(all_of_a_threads_time_is_charged_once)
{
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round, time = 0, cpu = 0, queued = 0, slices = 0, truly_blocked = 0;
        const uint64_t longest = 1 + random_below(&seed, 300), rarity = 1 + random_below(&seed, 20);
        struct books books = open_books();
        for (int cycle = 0; cycle < 40; cycle++) {
            const uint64_t wait_for_cpu = random_below(&seed, 3);
            time += wait_for_cpu;
            queued += wait_for_cpu;
            slices++;
            for (uint64_t left = 1 + random_below(&seed, longest); left > 0; left--) {
                time++, cpu++;
                if (!random_below(&seed, rarity))
                    running(&books, time, cpu, queued, slices);
            }
            for (uint64_t left = 1 + random_below(&seed, longest); left > 0; left--) {
                time++, truly_blocked++;
                if (!random_below(&seed, rarity))
                    blocked(&books, time, cpu, queued, slices);
            }
        }
        blocked(&books, time, cpu, queued, slices);
        close_books(&books);
        assert_int_equal(books.totals[CHARGE_NEW_WAIT] + books.totals[CHARGE_SAME_WAIT] +
                             books.totals[CHARGE_UNPLACED],
                         truly_blocked * MILLISECOND);
        assert_int_equal(books.totals[CHARGE_RUNNABLE] + books.totals[CHARGE_WOKEN],
                         queued * MILLISECOND);
    }
}
