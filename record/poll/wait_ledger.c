#include "record/poll/wait_ledger.h"

#include "format/base/clock.h"

/* A long wait is sent this often, so that a killed recording has it too. */
#define LONG_WAIT_INTERVAL (900 * MILLISECOND)

/* Waits that are all too short to catch are given up on after adding up to this. */
#define MAX_UNPLACED_WAIT (100 * MILLISECOND)

/* A surplus or a shortfall is carried to the next wait only if that comes within this time. */
#define LONGEST_CARRY (100 * MILLISECOND)

/* A running thread's clocks may lag by a timer tick, and by a wait for a CPU that goes on. */
#define CLOCK_LAG (20 * MILLISECOND)

/* A thread is crowded while it queues for over this part of its time, and for a while after. */
#define CROWDED_DIVISOR 32
#define CROWDED_MEMORY (250 * MILLISECOND)

/* Turns that were not met wait for one that is, until they add up to so many periods. */
#define MAX_PERIODS_UNMET 16

struct wait_ledger ledger_open(uint64_t time, struct thread_clocks clocks, uint64_t period)
{
    return (struct wait_ledger){.period = period, .opened_at = time, .opening = clocks};
}

static void add_charge(struct wait_charges *charges, enum charge_kind kind, uint64_t length)
{
    if (length || kind == CHARGE_NEW_WAIT)
        charges->items[charges->count++] = (struct wait_charge){kind, length};
}

static uint64_t queued_or_held(const struct wait_ledger *ledger, const struct thread_clocks *clocks)
{
    return excess(clocks->queued, ledger->opening.queued) + ledger->held;
}

static uint64_t accounted(const struct wait_ledger *ledger, const struct thread_clocks *clocks)
{
    return excess(clocks->cpu, ledger->opening.cpu) + queued_or_held(ledger, clocks) +
           ledger->blocked;
}

static uint64_t uncharged(const struct wait_ledger *ledger, const struct look *look)
{
    return excess(excess(look->time, ledger->opened_at), accounted(ledger, &look->clocks));
}

/* Of some uncharged time, the part that can be blocking. */
static uint64_t bounded(const struct wait_ledger *ledger, uint64_t length)
{
    return MIN(length, ledger->blocked_bound);
}

static uint64_t take_as_blocked(struct wait_ledger *ledger, uint64_t length)
{
    ledger->blocked += length;
    ledger->blocked_bound -= length;
    return length;
}

/* Brings the uncharged time of a blocked thread to zero, and returns how much was blocking. */
static uint64_t balance(struct wait_ledger *ledger, const struct look *look)
{
    const uint64_t all = uncharged(ledger, look);
    const uint64_t blocked = take_as_blocked(ledger, bounded(ledger, all));
    ledger->held += all - blocked;
    ledger->blocked_bound = 0;
    /*
     * Holds and the ends of waits are estimates, so more may have been charged than has elapsed.
     * Among short waits, the next one makes up for that by getting less. After a long run, many
     * such errors would all fall on one wait, so the opening is moved back to forgive them.
     */
    if (look->time - ledger->balanced_at > LONGEST_CARRY)
        ledger->opened_at =
            MIN(ledger->opened_at, excess(look->time, accounted(ledger, &look->clocks)));
    ledger->balanced_at = look->time;
    return blocked;
}

static void send_unsent(struct wait_ledger *ledger, struct wait_charges *charges)
{
    add_charge(charges, CHARGE_SAME_WAIT, ledger->unsent);
    ledger->unsent = 0;
}

static void add_to_wait(struct wait_ledger *ledger, uint64_t length)
{
    ledger->unsent += length;
    ledger->wait_total += length;
}

static void fit_to_length(struct wait_ledger *ledger, const struct look *look)
{
    const uint64_t gathered = MAX(ledger->gathered, excess(ledger->wait_total, look->ended_wait));
    const bool is_like_unseen = ledger->unseen && look->ended_wait < 2 * gathered / ledger->unseen;
    ledger->balanced_at = look->time;
    if (look->ended_wait < ledger->gap_before || is_like_unseen) {
        add_to_wait(ledger, ledger->brief);
        ledger->brief = 0;
        return;
    }
    const uint64_t lacking = excess(look->ended_wait + gathered, ledger->wait_total);
    add_to_wait(ledger,
                take_as_blocked(ledger, bounded(ledger, MIN(lacking, uncharged(ledger, look)))));
    const uint64_t surplus =
        ledger->unseen ? MIN(excess(ledger->wait_total, look->ended_wait), ledger->unsent) : 0;
    ledger->unsent -= surplus;
    ledger->brief += surplus;
}

/*
 * The wait ended at some time since the last look. Usually that is a short time, which may as well
 * go to the next wait. But idle threads are looked at seldom, and then this wait gets it: all, or
 * half if the thread is blocked again and so may have spent it in either.
 */
static void end_wait(struct wait_ledger *ledger, const struct look *look,
                     struct wait_charges *charges)
{
    if (look->ended_wait) {
        fit_to_length(ledger, look);
    } else if (ledger->blocked_bound > 3 * ledger->period) {
        const uint64_t since_last_look = bounded(ledger, uncharged(ledger, look));
        ledger->unsent += take_as_blocked(
            ledger, look->state == THREAD_BLOCKED ? since_last_look / 2 : since_last_look);
    }
    send_unsent(ledger, charges);
    ledger->in_wait = false;
    if (ledger->brief >= MAX_UNPLACED_WAIT) {
        add_charge(charges, CHARGE_UNPLACED, ledger->brief);
        ledger->brief = 0;
    }
}

static uint64_t take_as_runnable(struct wait_ledger *ledger, const struct thread_clocks *clocks,
                                 uint64_t most)
{
    const uint64_t length = MIN(most, excess(queued_or_held(ledger, clocks), ledger->runnable));
    ledger->runnable += length;
    return length;
}

static void send_preempted(struct wait_ledger *ledger, struct wait_charges *charges)
{
    add_charge(charges, CHARGE_PREEMPTED, ledger->unsent_preempted);
    ledger->unsent_preempted = 0;
}

static bool follows_wait(enum turn_kind kind)
{
    return kind != TURN_PREEMPTED && kind != TURN_STOPPED;
}

static void end_turn(struct wait_ledger *ledger, const struct thread_clocks *clocks,
                     struct wait_charges *charges)
{
    const struct queue_turn turn = ledger->turn;
    const uint64_t own = excess(queued_or_held(ledger, clocks), turn.began);
    const uint64_t length =
        take_as_runnable(ledger, clocks, follows_wait(turn.kind) ? MAX(own, ledger->period) : own);
    ledger->turn.kind = TURN_NONE;
    if (turn.kind == TURN_AFTER_LAST_WAIT || turn.kind == TURN_AFTER_UNKNOWN_WAIT) {
        add_charge(charges, CHARGE_WOKEN, length);
        charges->doubtful += turn.kind == TURN_AFTER_UNKNOWN_WAIT ? length : 0;
        return;
    }
    /* A thread that also waits is preempted late in its runs, unlike where it was last sampled. */
    charges->doubtful +=
        turn.kind == TURN_PREEMPTED && ledger->blocked != ledger->blocked_when_preempted ? length
                                                                                         : 0;
    ledger->blocked_when_preempted = ledger->blocked;
    ledger->unsent_preempted += length;
    if (turn.kind == TURN_WOKEN_AND_STOPPED || ledger->unsent_preempted >= ledger->period / 2)
        send_preempted(ledger, charges);
}

static void begin_turn(struct wait_ledger *ledger, const struct look *look, enum turn_kind kind)
{
    ledger->turn =
        (struct queue_turn){kind, look->clocks.slices, queued_or_held(ledger, &look->clocks)};
    if (follows_wait(kind))
        ledger->woken_at = look->time;
}

static void charge_unmet_turns(struct wait_ledger *ledger, const struct thread_clocks *clocks,
                               uint64_t least, struct wait_charges *charges)
{
    if (excess(queued_or_held(ledger, clocks), ledger->runnable) < least)
        return;
    const uint64_t length = take_as_runnable(ledger, clocks, UINT64_MAX);
    add_charge(charges, CHARGE_RUNNABLE, length);
    charges->doubtful += ledger->blocked != ledger->blocked_when_settled ? length : 0;
    ledger->blocked_when_settled = ledger->blocked;
}

/*
 * After a long run, the uncharged time is from short waits all along it, or from the hypervisor.
 * The new wait can have had only what has passed since the last look.
 */
static void begin_wait(struct wait_ledger *ledger, const struct look *before,
                       const struct look *look, struct wait_charges *charges)
{
    if (look->most_blocked)
        ledger->blocked_bound = MIN(ledger->blocked_bound, look->most_blocked);
    if (look->time - MAX(ledger->balanced_at, ledger->opened_at) > LONGEST_CARRY) {
        const uint64_t older =
            excess(bounded(ledger, uncharged(ledger, look)), look->time - before->time);
        add_charge(charges, CHARGE_UNPLACED, take_as_blocked(ledger, older));
    }
    const uint64_t held = ledger->held, length = balance(ledger, look);
    /* What that found to be no blocking belongs to the run before. */
    if (look->most_blocked && !ledger->turn.kind && ledger->held - held >= ledger->period)
        charge_unmet_turns(ledger, &look->clocks, 0, charges);
    add_charge(charges, CHARGE_NEW_WAIT, look->will_know_ends ? 0 : length);
    ledger->unsent = look->will_know_ends ? length : 0;
    ledger->wait_total = length;
    ledger->gathered = look->wait_age ? excess(length, look->wait_age) : 0;
    ledger->gap_before = look->round_gap;
    ledger->unseen = excess(look->clocks.slices - ledger->wait_slices, 1);
    /* It bears the waits that were missed, which is fair only if the look came at random. */
    charges->doubtful += look->delay && ledger->unseen ? length : 0;
    ledger->in_wait = true;
    ledger->wait_slices = look->clocks.slices;
}

static void charge_runnable(struct wait_ledger *ledger, const struct look *before,
                            const struct look *look, bool ends_wait, struct wait_charges *charges)
{
    const struct thread_clocks *clocks = &look->clocks;
    /* If the thread has had only one CPU since its wait, the turn for it was after that wait. */
    if (ends_wait && !ledger->turn.kind && clocks->slices == ledger->wait_slices + 1 &&
        excess(clocks->queued, before->clocks.queued) >= ledger->period / 2)
        begin_turn(ledger, before, TURN_AFTER_LAST_WAIT);
    if (ledger->turn.kind && clocks->slices != ledger->turn.slices)
        end_turn(ledger, clocks, charges);
    const bool expects_more = ledger->woken_at && look->time - ledger->woken_at < CROWDED_MEMORY;
    if (!ledger->turn.kind && clocks->cpu != ledger->opening.cpu)
        charge_unmet_turns(ledger, clocks, ledger->period * (expects_more ? MAX_PERIODS_UNMET : 1),
                           charges);
}

/* Waits too short to catch are saved up for the next that is caught, but not for ever. */
static void give_up_on_short_waits(struct wait_ledger *ledger, const struct look *look,
                                   struct wait_charges *charges)
{
    const uint64_t certain = bounded(ledger, excess(uncharged(ledger, look), CLOCK_LAG));
    if (certain >= MAX_UNPLACED_WAIT)
        add_charge(charges, CHARGE_UNPLACED, take_as_blocked(ledger, certain));
}

bool ledger_is_crowded(const struct wait_ledger *ledger)
{
    return ledger->crowding > MIN(ledger->period, MILLISECOND) / 2;
}

static bool is_in_known_wait(const struct wait_ledger *ledger, const struct look *look)
{
    return ledger->in_wait && ledger->wait_slices == look->clocks.slices;
}

bool ledger_may_meet_turn(const struct wait_ledger *ledger, const struct look *look)
{
    return !is_in_known_wait(ledger, look) &&
           !(ledger->turn.kind && ledger->turn.slices == look->clocks.slices);
}

bool ledger_wants_stack(const struct wait_ledger *ledger, const struct look *look)
{
    if (look->state == THREAD_BLOCKED)
        return !is_in_known_wait(ledger, look);
    return look->queueing == QUEUEING_WOKEN && ledger_may_meet_turn(ledger, look);
}

static void meet_in_queue(struct wait_ledger *ledger, const struct look *look, bool has_stack,
                          struct wait_charges *charges)
{
    if (look->queueing == QUEUEING_PREEMPTED) {
        begin_turn(ledger, look, TURN_PREEMPTED);
        return;
    }
    if (has_stack)
        add_charge(charges, CHARGE_NEW_WAIT, 0);
    begin_turn(ledger, look, has_stack ? TURN_AFTER_LAST_WAIT : TURN_AFTER_UNKNOWN_WAIT);
}

static bool may_have_blocked(const struct wait_ledger *ledger, const struct look *before,
                             const struct look *look)
{
    /* A hold ends a slice too, and is no sign of a wait. */
    const uint64_t slices_from_holds = ledger->held != ledger->held_at_last_look ? 1 : 0;
    return look->state == THREAD_BLOCKED || before->state == THREAD_BLOCKED ||
           look->clocks.slices - before->clocks.slices > slices_from_holds;
}

static void charge(struct wait_ledger *ledger, const struct look *before, const struct look *look,
                   bool has_stack, struct wait_charges *charges)
{
    const bool is_new_wait = look->state == THREAD_BLOCKED && !is_in_known_wait(ledger, look);
    const bool ends_wait = ledger->in_wait && (is_new_wait || look->state != THREAD_BLOCKED);
    if (ends_wait)
        end_wait(ledger, look, charges);
    /* Before a new wait's stack is sent, since the queueing came after the wait before. */
    charge_runnable(ledger, before, look, ends_wait, charges);
    if (look->queueing && !ledger->turn.kind)
        meet_in_queue(ledger, look, has_stack, charges);

    if (is_new_wait && has_stack)
        begin_wait(ledger, before, look, charges);
    else if (ledger->in_wait)
        add_to_wait(ledger, balance(ledger, look));
    else if (!is_new_wait && look->clocks.slices != before->clocks.slices)
        give_up_on_short_waits(ledger, look, charges);
    if (ledger->unsent >= LONG_WAIT_INTERVAL)
        send_unsent(ledger, charges);
}

struct wait_charges ledger_charge(struct wait_ledger *ledger, const struct look *before,
                                  const struct look *look, bool has_stack)
{
    struct wait_charges charges = {0};
    if (may_have_blocked(ledger, before, look))
        ledger->blocked_bound += look->time - before->time;
    ledger->crowding =
        MIN(excess(ledger->crowding + excess(look->clocks.queued, before->clocks.queued),
                   (look->time - before->time) / CROWDED_DIVISOR),
            CROWDED_MEMORY / CROWDED_DIVISOR);
    /* When it was woken shows only once it has had a CPU, so nothing is charged until then. */
    if (look->state != THREAD_BLOCKED && is_in_known_wait(ledger, look))
        begin_turn(ledger, look, TURN_AFTER_LAST_WAIT);
    else
        charge(ledger, before, look, has_stack, &charges);
    ledger->held_at_last_look = ledger->held;
    return charges;
}

void ledger_add_stop(struct wait_ledger *ledger, const struct look *asked, uint64_t slices,
                     bool was_woken)
{
    begin_turn(ledger, asked, was_woken ? TURN_WOKEN_AND_STOPPED : TURN_STOPPED);
    ledger->turn.slices = slices;
}

struct wait_charges ledger_flush(struct wait_ledger *ledger, uint64_t kept)
{
    struct wait_charges charges = {0};
    add_charge(&charges, CHARGE_SAME_WAIT, excess(ledger->unsent, kept));
    ledger->unsent = MIN(ledger->unsent, kept);
    return charges;
}

bool ledger_extend_wait(struct wait_ledger *ledger, uint64_t length)
{
    if (ledger->in_wait)
        add_to_wait(ledger, length);
    return ledger->in_wait;
}

struct wait_charges ledger_close(struct wait_ledger *ledger, const struct thread_clocks *clocks)
{
    struct wait_charges charges = {0};
    send_unsent(ledger, &charges);
    add_charge(&charges, CHARGE_UNPLACED, ledger->brief);
    ledger->brief = 0;
    if (ledger->turn.kind)
        end_turn(ledger, clocks, &charges);
    send_preempted(ledger, &charges);
    charge_unmet_turns(ledger, clocks, 0, &charges);
    ledger->in_wait = false;
    return charges;
}
