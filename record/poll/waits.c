#include "record/poll/waits.h"

#include <sys/syscall.h>

#include "format/base/clock.h"
#include "record/host/host.h"

/* Less is the clocks' disagreement, and worth no sample of its own. */
#define LEAST_INFERRED (100 * MICROSECOND)
#define LEAST_INFERRED_PART 32

static bool send_wait(struct wait_recorder *recorder, struct watched_thread *thread,
                      struct event *event, bool is_inferred)
{
    if (!capture_has_room(recorder->capture))
        return false;
    struct attribute items[MAX_CAUSE_ATTRIBUTES];
    const struct attribute_set cause = wait_cause_attributes(&thread->cause, is_inferred, items);
    event->sample.attributes = cause.count ? &cause : NULL;
    if (thread->context.items.count) {
        attribute_list_clear(&recorder->joined);
        attribute_list_add_set(&recorder->joined, &cause);
        attribute_list_add_set(&recorder->joined, attribute_list_set(&thread->context));
        event->sample.attributes = attribute_list_set(&recorder->joined);
    }
    capture_push(recorder->capture, event, (struct event_notes){0});
    event->sample.attributes = NULL;
    return true;
}

/* Only a part of the length may be known to lie just before the event's time. */
static void send_more_of_wait(struct wait_recorder *recorder, struct watched_thread *thread,
                              struct event event)
{
    const uint64_t told = wait_bounds_end(&thread->bounds), length = event.sample.weight;
    /* It repeats the stack of the last wait before it in time. */
    const uint64_t earliest =
        MAX(MAX(thread->wait_seen_at, thread->sent_until), recorder->earliest);
    event.time = MIN(event.time, MAX(told ? told : thread->last_blocked, earliest));
    const uint64_t since =
        MAX(thread->bounds.began ? thread->bounds.began : thread->wait_seen_at, thread->sent_until);
    const uint64_t surplus = excess(length, excess(event.time, since));
    struct event inferred = event;
    inferred.sample.weight =
        surplus > MAX(LEAST_INFERRED, length / LEAST_INFERRED_PART) ? surplus : 0;
    event.sample.weight -= inferred.sample.weight;
    if (inferred.sample.weight)
        send_wait(recorder, thread, &inferred, true);
    if (event.sample.weight)
        send_wait(recorder, thread, &event, false);
    thread->sent_until = event.time;
}

/* `new_wait` has the stack for that kind of charge, and `new_cause` its cause. */
static void send_charges(struct wait_recorder *recorder, struct watched_thread *thread,
                         uint64_t time, const struct wait_charges *charges,
                         const struct event *new_wait, const struct wait_cause *new_cause)
{
    static const uint32_t flags[] = {
        [CHARGE_SAME_WAIT] = SAMPLE_BLOCKED | SAMPLE_REPEATS,
        [CHARGE_UNPLACED] = SAMPLE_BLOCKED | SAMPLE_UNSAMPLED,
        [CHARGE_WOKEN] = SAMPLE_RUNNABLE | SAMPLE_REPEATS | SAMPLE_WOKEN,
        [CHARGE_PREEMPTED] = SAMPLE_RUNNABLE | SAMPLE_REPEATS | SAMPLE_PREEMPTED,
        [CHARGE_RUNNABLE] = SAMPLE_RUNNABLE | SAMPLE_REPEATS,
    };
    __atomic_add_fetch(&recorder->doubtful_time, charges->doubtful, __ATOMIC_RELAXED);
    for (const struct wait_charge *charge = charges->items;
         charge < charges->items + charges->count; charge++) {
        const bool is_new = charge->kind == CHARGE_NEW_WAIT;
        struct event event =
            is_new ? *new_wait : sample_of(thread, time, recorder->source, 0, flags[charge->kind]);
        event.sample.weight = charge->length;
        if (is_new) {
            thread->cause = *new_cause;
            attribute_list_clear(&thread->context);
            attribute_list_add_set(&thread->context, event.sample.attributes);
            thread->wait_seen_at = time;
            if (!send_wait(recorder, thread, &event, true))
                ledger_forget_wait(&thread->waits);
        } else if (charge->kind == CHARGE_SAME_WAIT) {
            send_more_of_wait(recorder, thread, event);
        } else if (capture_has_room(recorder->capture)) {
            capture_push(recorder->capture, &event, (struct event_notes){0});
        }
    }
}

static int64_t call_of(const struct watched_thread *thread, const struct blocked_at *at)
{
    const bool resumed = at->syscall == SYS_restart_syscall && thread->interrupted_syscall > 0;
    return resumed ? thread->interrupted_syscall : at->syscall;
}

/* False if the thread has run since the look, so that the stack may not be the wait's. */
static bool read_stack(struct wait_recorder *recorder, const struct watched_thread *thread,
                       struct look *look, const struct blocked_at *at, struct event *event)
{
    *event =
        sample_of(thread, look->time, recorder->source, 0, SAMPLE_BLOCKED | SAMPLE_ONLY_PC_AND_SP);
    struct sample_event *sample = &event->sample;
    sample->flags |= at->syscall >= 0 ? SAMPLE_IN_SYSCALL : 0;
    sample->syscall = (uint32_t)call_of(thread, at);
    sample->registers[arch_native()->sp] = at->sp;
    sample->registers[arch_native()->pc] = at->pc;
    host_infer_blocked_registers(at->syscall, at->arguments, sample->registers);
    capture_begin_stack(sample);
    capture_complete(recorder->capture, event);
    if (recorder->stack_was_read)
        recorder->stack_was_read(recorder, thread, event);

    struct thread_clocks clocks;
    if (!probe_clocks(&thread->probe, &clocks) || clocks.slices != look->clocks.slices)
        return false;
    look->clocks = clocks; /* the first reading may have come just before it blocked */
    return true;
}

/* A thread that is off its CPU has left one as often as it has been given one. */
static enum queueing find_queueing(struct watched_thread *thread, const struct look *look)
{
    struct departures departures;
    struct thread_clocks clocks;
    if (!probe_departures(&thread->probe, &departures) || !probe_clocks(&thread->probe, &clocks) ||
        clocks.slices != look->clocks.slices)
        return QUEUEING_UNSEEN;
    if (look->state == THREAD_BLOCKED)
        thread->uncounted_slices = clocks.slices - departures.count;
    if (look->state == THREAD_BLOCKED ||
        clocks.slices - departures.count != thread->uncounted_slices)
        return QUEUEING_UNSEEN;
    return departures.any_preempted ? QUEUEING_PREEMPTED : QUEUEING_WOKEN;
}

static bool read_wait(struct wait_recorder *recorder, struct watched_thread *thread,
                      struct look *look, const struct blocked_at *at, struct event *event)
{
    struct blocked_at woken_at;
    if (look->state != THREAD_BLOCKED)
        return wait_places_find(&thread->places, &recorder->finder, thread->tid, &woken_at) &&
               read_stack(recorder, thread, look, &woken_at, event);
    if (!read_stack(recorder, thread, look, at, event))
        return false;
    if (recorder->looks_into_queues && ledger_is_crowded(&thread->waits))
        wait_places_add(&thread->places, &recorder->finder, at, event);
    return true;
}

/* A lock may pass from one owner to another while its waiter sleeps on. */
static void follow_cause(struct wait_recorder *recorder, struct watched_thread *thread,
                         const struct look *look, const struct blocked_at *at)
{
    if (!thread->cause.may_change || look->state != THREAD_BLOCKED || !thread->waits.in_wait ||
        look->clocks.slices != thread->waits.wait_slices)
        return;
    struct wait_cause cause;
    wait_cause_find(&recorder->causes, thread, at, &cause);
    struct thread_clocks clocks;
    if (!wait_causes_differ(&cause, &thread->cause) || !probe_clocks(&thread->probe, &clocks) ||
        clocks.slices != look->clocks.slices)
        return;
    waits_flush(recorder, thread, thread->last.time);
    memcpy(cause.kernel_stack, thread->cause.kernel_stack, sizeof cause.kernel_stack);
    thread->cause = cause;
}

/* Returns its length. Where the moment of waking is not known, it is a turn in the queue ago. */
static uint64_t settle_ended_wait(struct watched_thread *thread, const struct look *look)
{
    struct wait_bounds *bounds = &thread->bounds;
    const uint64_t turns = look->clocks.slices - thread->waits.wait_slices;
    if (!thread->waits.in_wait || !turns || !wait_bounds_end(bounds))
        return 0;
    const uint64_t queued = excess(look->clocks.queued, thread->last.clocks.queued) / turns;
    if (!bounds->woken_at)
        bounds->woken_at = MAX(excess(bounds->resumed_at, queued), thread->last_blocked);
    return MAX(bounds->began
                   ? excess(bounds->woken_at, bounds->began)
                   : thread->waits.wait_total + excess(bounds->woken_at, thread->last_blocked),
               UINT64_C(1));
}

static void take_waker(struct watched_thread *thread)
{
    const uint32_t waker = thread->bounds.waker;
    if (thread->waits.in_wait && waker != thread->tid)
        thread->cause.waker = waker;
}

void waits_charge(struct wait_recorder *recorder, struct watched_thread *thread, struct look *look,
                  const struct blocked_at *at)
{
    if (recorder->looks_into_queues && ledger_is_crowded(&thread->waits) &&
        ledger_may_meet_turn(&thread->waits, look))
        look->queueing = find_queueing(thread, look);
    struct wait_cause cause = {0};
    const bool wants_stack = ledger_wants_stack(&thread->waits, look);
    /* Reading the stack checks that the thread has stood still for this too. */
    if (wants_stack && look->state == THREAD_BLOCKED) {
        struct blocked_at call = *at;
        call.syscall = call_of(thread, at);
        wait_cause_find(&recorder->causes, thread, &call, &cause);
        wait_cause_add_kernel_stack(&recorder->causes, thread->tid, &cause);
    } else {
        follow_cause(recorder, thread, look, at);
    }
    struct event new_wait;
    const bool has_stack = wants_stack && read_wait(recorder, thread, look, at, &new_wait);
    look->ended_wait = settle_ended_wait(thread, look);
    look->wait_age =
        thread->bounds.last_blocking ? excess(look->time, thread->bounds.last_blocking) : 0;
    look->most_blocked = wait_bounds_most_blocked(&thread->bounds, look->time);
    take_waker(thread);
    const struct wait_charges charges =
        ledger_charge(&thread->waits, &thread->last, look, has_stack);
    if (look->state == THREAD_BLOCKED && !wants_stack) /* the wait goes on */
        thread->last_blocked = look->time;
    send_charges(recorder, thread, look->time, &charges, &new_wait, &cause);
    if (has_stack && look->state == THREAD_BLOCKED)
        wait_bounds_begin(&thread->bounds, look->time);
}

void waits_flush(struct wait_recorder *recorder, struct watched_thread *thread, uint64_t time)
{
    const struct wait_charges charges =
        ledger_flush(&thread->waits, excess(thread->last.time, time));
    send_charges(recorder, thread, MIN(thread->last.time, time), &charges, NULL, NULL);
}

void waits_close(struct wait_recorder *recorder, struct watched_thread *thread)
{
    take_waker(thread);
    const struct wait_charges charges = ledger_close(&thread->waits, &thread->last.clocks);
    send_charges(recorder, thread, thread->last.time, &charges, NULL, NULL);
}
