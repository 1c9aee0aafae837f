#include "record/poll/waits.h"

#include <sys/syscall.h>

#include "format/base/clock.h"
#include "record/host/host.h"

/* A long wait costs a few bytes this often, so that a killed recording has it too. */
#define LONG_WAIT_INTERVAL (900 * MILLISECOND)

/* Waits that are all too short to catch are given up on after adding up to this. */
#define MAX_UNPLACED_WAIT (100 * MILLISECOND)

#define LONGEST_DEBT (100 * MILLISECOND)

void waits_open(struct watched_thread *thread, uint64_t now)
{
    thread->waits = (struct wait_ledger){.since = now, .opening = thread->clocks};
}

static void send(struct sample_source *source, const struct watched_thread *thread, uint64_t time,
                 uint64_t weight, uint32_t flags)
{
    struct event event = sample_of(thread, time, weight, flags);
    if (weight)
        sample_source_push(source, &event);
}

static void send_unsent(struct sample_source *source, struct watched_thread *thread, uint64_t time)
{
    send(source, thread, time, thread->waits.unsent, SAMPLE_BLOCKED | SAMPLE_REPEATS);
    thread->waits.unsent = 0;
}

static uint64_t queued_so_far(const struct wait_ledger *ledger, const struct thread_clocks *clocks)
{
    return excess(clocks->queued, ledger->opening.queued) + ledger->held;
}

static uint64_t accounted_time(const struct wait_ledger *ledger, const struct thread_clocks *clocks)
{
    return excess(clocks->cpu, ledger->opening.cpu) + queued_so_far(ledger, clocks) +
           ledger->blocked;
}

/* What is neither CPU time nor queueing. It is exact only while the thread is blocked. */
static uint64_t uncharged_blocked_time(const struct wait_ledger *ledger, uint64_t time,
                                       const struct thread_clocks *clocks)
{
    return excess(excess(time, ledger->since), accounted_time(ledger, clocks));
}

/* The rest went to interrupts or the hypervisor while the thread ran, and counts as runnable. */
static uint64_t take_blocked_time(struct wait_ledger *ledger, uint64_t time,
                                  const struct thread_clocks *clocks)
{
    const uint64_t uncharged = uncharged_blocked_time(ledger, time, clocks);
    const uint64_t blocked = MIN(uncharged, ledger->may_have_blocked);
    ledger->held += uncharged - blocked;
    ledger->blocked += blocked;
    ledger->may_have_blocked = 0;
    /* Holds and the ends of waits are estimated. Only a wait soon after pays for too much. */
    if (time - ledger->settled > LONGEST_DEBT)
        ledger->since = MIN(ledger->since, excess(time, accounted_time(ledger, clocks)));
    ledger->settled = time;
    return blocked;
}

bool waits_is_new(const struct watched_thread *thread, const struct look *look)
{
    return look->state == THREAD_BLOCKED &&
           !(thread->waits.in_wait && thread->waits.wait_slices == look->clocks.slices);
}

static void end_wait(struct sample_source *source, struct watched_thread *thread,
                     const struct look *look)
{
    /* Idle threads are looked at seldom, and then the wait's last stretch is worth placing. */
    struct wait_ledger *ledger = &thread->waits;
    if (ledger->may_have_blocked > 3 * look->period) {
        const uint64_t uncharged = uncharged_blocked_time(ledger, look->time, &look->clocks);
        const uint64_t last_stretch =
            MIN(uncharged, ledger->may_have_blocked) / (look->state == THREAD_BLOCKED ? 2 : 1);
        ledger->may_have_blocked -= last_stretch;
        ledger->blocked += last_stretch;
        ledger->unsent += last_stretch;
    }
    send_unsent(source, thread, look->time);
    ledger->in_wait = false;
}

/* What is missing from a long stretch of running went to the hypervisor, or to other waits. */
static void drop_old_debt(struct sample_source *source, struct watched_thread *thread,
                          const struct look *look, const struct thread_clocks *clocks)
{
    struct wait_ledger *ledger = &thread->waits;
    if (look->time - MAX(ledger->settled, ledger->since) <= LONGEST_DEBT)
        return;
    const uint64_t owed =
        MIN(uncharged_blocked_time(ledger, look->time, clocks), ledger->may_have_blocked);
    const uint64_t old = excess(owed, look->time - thread->last_look);
    send(source, thread, look->time, old, SAMPLE_BLOCKED | SAMPLE_UNSAMPLED);
    ledger->blocked += old;
    ledger->may_have_blocked -= old;
}

static void begin_wait(struct sample_source *source, struct watched_thread *thread,
                       const struct look *look)
{
    struct wait_ledger *ledger = &thread->waits;
    struct event event = sample_of(thread, look->time, 0, SAMPLE_BLOCKED | SAMPLE_ONLY_PC_AND_SP);
    event.sample.flags |= look->at.syscall >= 0 ? SAMPLE_IN_SYSCALL : 0;
    const bool resumed = look->at.syscall == SYS_restart_syscall && thread->interrupted_syscall > 0;
    event.sample.syscall = (uint32_t)(resumed ? thread->interrupted_syscall : look->at.syscall);
    event.sample.registers[arch_native()->sp] = look->at.sp;
    event.sample.registers[arch_native()->pc] = look->at.pc;
    host_infer_blocked_registers(look->at.syscall, look->at.arguments, event.sample.registers);
    sample_source_read_stack(source, &event);

    /* The stack is the wait's only if the thread has not run since the look began. */
    struct thread_clocks clocks;
    if (!probe_clocks(&thread->probe, &clocks) || clocks.slices != look->clocks.slices)
        return;
    drop_old_debt(source, thread, look, &clocks);
    event.sample.weight = take_blocked_time(ledger, look->time, &clocks);
    sample_source_push(source, &event);
    ledger->in_wait = true;
    ledger->wait_slices = clocks.slices;
}

static void charge_queueing(struct sample_source *source, struct watched_thread *thread,
                            uint64_t time, const struct thread_clocks *clocks, uint64_t least)
{
    struct wait_ledger *ledger = &thread->waits;
    const uint64_t queued = excess(queued_so_far(ledger, clocks), ledger->queued);
    if (queued < least)
        return;
    send(source, thread, time, queued, SAMPLE_RUNNABLE | SAMPLE_REPEATS);
    ledger->queued += queued;
}

/* Waits too short to catch are saved up for the next that is caught, but not for ever. */
static void give_up_on_short_waits(struct sample_source *source, struct watched_thread *thread,
                                   uint64_t time, const struct thread_clocks *clocks,
                                   uint64_t least)
{
    /* A running thread's CPU clock lags, and a wait for a CPU shows only when it is over. */
    const uint64_t doubtful = 20 * MILLISECOND;
    struct wait_ledger *ledger = &thread->waits;
    const uint64_t uncharged = excess(uncharged_blocked_time(ledger, time, clocks), doubtful);
    const uint64_t blocked = MIN(uncharged, ledger->may_have_blocked);
    if (blocked < least)
        return;
    send(source, thread, time, blocked, SAMPLE_BLOCKED | SAMPLE_UNSAMPLED);
    ledger->blocked += blocked;
    ledger->may_have_blocked -= blocked;
}

static void charge(struct sample_source *source, struct watched_thread *thread,
                   const struct look *look)
{
    struct wait_ledger *ledger = &thread->waits;
    const bool is_new = waits_is_new(thread, look);
    if (ledger->in_wait && (is_new || look->state != THREAD_BLOCKED))
        end_wait(source, thread, look);

    /* Before a new wait's sample, since the queueing came after the wait before. */
    if (look->clocks.cpu != ledger->opening.cpu)
        charge_queueing(source, thread, look->time, &look->clocks, look->period);
    if (is_new)
        begin_wait(source, thread, look);
    else if (ledger->in_wait)
        ledger->unsent += take_blocked_time(ledger, look->time, &look->clocks);
    else if (look->clocks.slices != thread->clocks.slices)
        give_up_on_short_waits(source, thread, look->time, &look->clocks, MAX_UNPLACED_WAIT);
    if (ledger->unsent >= LONG_WAIT_INTERVAL)
        send_unsent(source, thread, look->time);
}

void waits_charge(struct sample_source *source, struct watched_thread *thread,
                  const struct look *look)
{
    struct wait_ledger *ledger = &thread->waits;
    /* Being held ends a slice too, and is no sign of a wait. */
    const bool was_held = ledger->held != ledger->held_at_last_look;
    if (look->state == THREAD_BLOCKED || thread->state == THREAD_BLOCKED ||
        look->clocks.slices - thread->clocks.slices > was_held)
        ledger->may_have_blocked += look->time - thread->last_look;
    /* When a thread was woken shows only once it has had a CPU. */
    const bool is_woken_but_queued = ledger->in_wait && look->state != THREAD_BLOCKED &&
                                     look->clocks.slices == ledger->wait_slices;
    if (!is_woken_but_queued)
        charge(source, thread, look);
    ledger->held_at_last_look = ledger->held;
}

void waits_close(struct sample_source *source, struct watched_thread *thread)
{
    send_unsent(source, thread, thread->last_look);
    charge_queueing(source, thread, thread->last_look, &thread->clocks, 0);
    thread->waits.in_wait = false;
}

void waits_extend(struct watched_thread *thread, uint64_t until)
{
    if (!thread->waits.in_wait)
        return;
    thread->waits.unsent += excess(until, thread->last_look);
    thread->last_look = MAX(until, thread->last_look);
}
