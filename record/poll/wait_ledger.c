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

/*
 * The wait ended at some time since the last look. Usually that is a short time, which may as well
 * go to the next wait. But idle threads are looked at seldom, and then this wait gets it: all, or
 * half if the thread is blocked again and so may have spent it in either.
 */
static void end_wait(struct wait_ledger *ledger, const struct look *look,
                     struct wait_charges *charges)
{
    if (ledger->blocked_bound > 3 * ledger->period) {
        const uint64_t since_last_look = bounded(ledger, uncharged(ledger, look));
        ledger->unsent += take_as_blocked(
            ledger, look->state == THREAD_BLOCKED ? since_last_look / 2 : since_last_look);
    }
    send_unsent(ledger, charges);
    ledger->in_wait = false;
}

/*
 * After a long run, the uncharged time is from short waits all along it, or from the hypervisor.
 * The new wait can have had only what has passed since the last look.
 */
static void begin_wait(struct wait_ledger *ledger, const struct look *before,
                       const struct look *look, struct wait_charges *charges)
{
    if (look->time - MAX(ledger->balanced_at, ledger->opened_at) > LONGEST_CARRY) {
        const uint64_t older =
            excess(bounded(ledger, uncharged(ledger, look)), look->time - before->time);
        add_charge(charges, CHARGE_UNPLACED, take_as_blocked(ledger, older));
    }
    add_charge(charges, CHARGE_NEW_WAIT, balance(ledger, look));
    ledger->in_wait = true;
    ledger->wait_slices = look->clocks.slices;
}

static void charge_runnable(struct wait_ledger *ledger, const struct thread_clocks *clocks,
                            uint64_t least, struct wait_charges *charges)
{
    const uint64_t runnable = excess(queued_or_held(ledger, clocks), ledger->runnable);
    if (runnable < least)
        return;
    add_charge(charges, CHARGE_RUNNABLE, runnable);
    ledger->runnable += runnable;
}

/* Waits too short to catch are saved up for the next that is caught, but not for ever. */
static void give_up_on_short_waits(struct wait_ledger *ledger, const struct look *look,
                                   struct wait_charges *charges)
{
    const uint64_t certain = bounded(ledger, excess(uncharged(ledger, look), CLOCK_LAG));
    if (certain >= MAX_UNPLACED_WAIT)
        add_charge(charges, CHARGE_UNPLACED, take_as_blocked(ledger, certain));
}

bool ledger_wants_stack(const struct wait_ledger *ledger, const struct look *look)
{
    return look->state == THREAD_BLOCKED &&
           !(ledger->in_wait && ledger->wait_slices == look->clocks.slices);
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
    const bool is_new_wait = ledger_wants_stack(ledger, look);
    if (ledger->in_wait && (is_new_wait || look->state != THREAD_BLOCKED))
        end_wait(ledger, look, charges);
    /* Before a new wait's stack is sent, since the queueing came after the wait before. */
    if (look->clocks.cpu != ledger->opening.cpu)
        charge_runnable(ledger, &look->clocks, ledger->period, charges);

    if (is_new_wait && has_stack)
        begin_wait(ledger, before, look, charges);
    else if (ledger->in_wait)
        ledger->unsent += balance(ledger, look);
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
    /* When it was woken shows only once it has had a CPU, so nothing is charged until then. */
    const bool is_woken_but_queued = ledger->in_wait && look->state != THREAD_BLOCKED &&
                                     look->clocks.slices == ledger->wait_slices;
    if (!is_woken_but_queued)
        charge(ledger, before, look, has_stack, &charges);
    ledger->held_at_last_look = ledger->held;
    return charges;
}

bool ledger_extend_wait(struct wait_ledger *ledger, uint64_t length)
{
    if (ledger->in_wait)
        ledger->unsent += length;
    return ledger->in_wait;
}

struct wait_charges ledger_close(struct wait_ledger *ledger, const struct thread_clocks *clocks)
{
    struct wait_charges charges = {0};
    send_unsent(ledger, &charges);
    charge_runnable(ledger, clocks, 0, &charges);
    ledger->in_wait = false;
    return charges;
}
