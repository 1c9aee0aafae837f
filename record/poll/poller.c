#include "record/poll/poller.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/pool.h"
#include "record/host/scheduling.h"
#include "record/target/denial.h"

/* A thread that has not run for this long joins those that are looked at in turn. */
#define IDLE_AFTER (25 * MILLISECOND)
#define IDLE_LOOKS_PER_MILLISECOND 2

#define COST_INTERVAL (20 * MILLISECOND)

/* With switch records, a thread that has none is looked at this seldom, in case they were lost. */
#define UNSTIRRED_INTERVAL SECOND

#define USUAL_DELAY (30 * MICROSECOND)
#define TALLY_INTERVAL (20 * MILLISECOND)
#define LONGEST_SLEEP (20 * MILLISECOND)
#define PAUSED_INTERVAL (10 * MILLISECOND)

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* Setting a timer is dear in a virtual machine, so one that an early wake-up left is used again. */
void poller_sleep(struct poller *poller, uint64_t until)
{
    const uint64_t now = clock_now();
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (until <= now)
        return;
    if (poller->has_timer && (poller->alarm <= now || poller->alarm > until)) {
        poller->alarm = until;
        timer_settime(poller->timer, TIMER_ABSTIME,
                      &(struct itimerspec){.it_value = clock_timespec(until)}, NULL);
    }
    const struct timespec timeout = clock_timespec(until - now);
    sigtimedwait(&child, NULL, poller->has_timer ? NULL : &timeout);
    poller->woke_at = clock_now();
}

static void create_timer(struct poller *poller)
{
    struct sigevent wake = {.sigev_notify = SIGEV_THREAD_ID,
                            .sigev_signo = SIGCHLD,
                            .sigev_notify_thread_id = gettid()};
    poller->has_timer = timer_create(CLOCK_MONOTONIC, &wake, &poller->timer) == 0;
}

static void note_unwatchable(struct poller *poller, uint32_t tid, int code)
{
    if (code == ENOENT || code == ESRCH || poller->denial_noted)
        return;
    poller->denial_noted = true;
    feed_note(poller->capture.feed, clock_now(),
              "thread %u, and perhaps others, could not be watched: %s", tid,
              code == EPERM || code == EACCES
                  ? (geteuid()
                         ? "it is setuid or not dumpable, or Yama forbids it; run sprof with sudo"
                         : "sprof lacks CAP_SYS_PTRACE, or a security module forbids it")
              : code == EMFILE ? "out of descriptors; raise 'ulimit -n'"
                               : strerror(code));
}

/* From now on, only what the thread does after its last clocks and this time is charged. */
static void open_books(const struct poller *poller, struct watched_thread *thread, uint64_t now)
{
    thread->charged_cpu = thread->last.clocks.cpu;
    thread->last.time = now;
    thread->waits = ledger_open(now, thread->last.clocks, poller->period);
}

struct watched_thread *poller_watch(struct poller *poller, uint32_t pid, uint32_t tid,
                                    uint64_t birth)
{
    if (idmap_get(&poller->by_tid, tid))
        return NULL;
    AUTO_FREE struct watched_thread *thread = xcalloc(1, poller->hooks->thread_size);
    *thread = (struct watched_thread){
        .pid = pid, .tid = tid, .last.state = THREAD_RUNNING, .last_activity = clock_now()};
    const int code = probe_open(&thread->probe, tid);
    if (code || (!birth && !probe_clocks(&thread->probe, &thread->last.clocks))) {
        note_unwatchable(poller, tid, code ? code : ESRCH);
        probe_close(&thread->probe);
        return NULL;
    }
    open_books(poller, thread, birth ? birth : thread->last_activity);
    idmap_put_pointer(&poller->by_tid, tid, thread);
    VEC_PUSH(&poller->active, thread);
    return TAKE(thread);
}

static void extend_wait(struct watched_thread *thread, uint64_t end)
{
    if (!ledger_extend_wait(&thread->waits, excess(end, thread->last_blocked)))
        return;
    thread->last_blocked = MAX(end, thread->last_blocked);
    thread->last.time = MAX(end, thread->last.time);
}

/* A look that finds a thread just woken leaves its wait to the next look, and none will come. */
static void settle_waking(struct watched_thread *thread)
{
    const uint64_t told = wait_bounds_end(&thread->bounds);
    if (thread->last.state == THREAD_RUNNING)
        extend_wait(thread, told ? MIN(told, thread->last.time) : thread->last.time);
}

static void leave(struct poller *poller, struct watched_thread *thread, bool gone)
{
    if (poller->wall && !poller->is_paused) {
        settle_waking(thread);
        waits_close(&poller->waits, thread);
    }
    if (poller->hooks->leaving)
        poller->hooks->leaving(poller, thread, gone);
}

static void destroy_thread(struct watched_thread *thread)
{
    probe_close(&thread->probe);
    wait_places_deinit(&thread->places);
    attribute_list_deinit(&thread->context);
    free(thread);
}

static void take_clocks(struct poller *poller, struct watched_thread *thread,
                        const struct thread_clocks *clocks)
{
    if (!poller->is_paused)
        STORE(poller->cpu_time, poller->cpu_time + excess(clocks->cpu, thread->last.clocks.cpu));
    thread->last.clocks = *clocks;
}

/* An exec by another thread puts that one behind the leader's ID, with clocks of its own. */
static bool is_another_thread(const struct watched_thread *thread,
                              const struct thread_clocks *clocks, uint64_t now)
{
    const uint64_t possible = now - thread->last.time + SECOND / 10;
    return clocks->slices < thread->last.clocks.slices ||
           clocks->cpu - thread->last.clocks.cpu > possible;
}

/*
 * Unless a switch record tells, the thread's wait ended at some time since the last look: on
 * average halfway. If the whole target has ended, that was just now.
 */
static void guess_end(const struct poller *poller, struct watched_thread *thread)
{
    const uint64_t now = clock_now(), told = wait_bounds_end(&thread->bounds);
    const uint64_t end = told ? told : poller->closing ? now : now - (now - thread->last.time) / 2;
    if (thread->last.state == THREAD_BLOCKED)
        extend_wait(thread, end);
}

static void start_afresh(struct poller *poller, struct watched_thread *thread,
                         const struct thread_clocks *clocks, uint64_t now)
{
    leave(poller, thread, false);
    thread->slices_at_rest = 0;
    thread->last.clocks = *clocks;
    open_books(poller, thread, now);
}

bool poller_read_clocks(struct poller *poller, struct watched_thread *thread)
{
    struct thread_clocks clocks;
    if (!probe_clocks(&thread->probe, &clocks))
        return false;
    const uint64_t now = clock_now();
    if (is_another_thread(thread, &clocks, now))
        start_afresh(poller, thread, &clocks, now);
    take_clocks(poller, thread, &clocks);
    return true;
}

void poller_send_cpu_time(struct poller *poller, struct watched_thread *thread)
{
    struct event event = sample_of(thread, thread->last.time, poller->clock_source,
                                   take_cpu_time(thread), SAMPLE_UNSAMPLED);
    if (event.sample.weight && poller->wall && !poller->is_paused &&
        capture_has_room(&poller->capture))
        capture_push(&poller->capture, &event, (struct event_notes){0});
}

void poller_tally_cpu_time(struct poller *poller, struct watched_thread *thread)
{
    if (excess(thread->last.clocks.cpu, thread->charged_cpu) >= TALLY_INTERVAL)
        poller_send_cpu_time(poller, thread);
}

static void take_switch(struct poller *poller, struct watched_thread *thread,
                        const struct switch_record *record)
{
    if (record->kind == SWITCH_IN && thread->bounds.last_blocking)
        pace_note_wait(&poller->pace, thread->bounds.last_blocking, record->time,
                       thread->bounds.last_blocking > thread->last.time);
    wait_bounds_take(&thread->bounds, record);
    thread->is_stirred = true;
    poller->is_idle_stirred |= excess(thread->last.time, thread->last_activity) > IDLE_AFTER;
}

static void read_switches(struct poller *poller)
{
    struct sampler *source = poller->switch_source;
    poller->switches.count = 0;
    poller->has_switches = source && source->ops->read_switches(source, &poller->switches);
    VEC_SORT_BY(&poller->switches, time);
    VEC_FOR (record, &poller->switches) {
        struct watched_thread *thread = idmap_get_pointer(&poller->by_tid, record->tid);
        if (thread)
            take_switch(poller, thread, record);
        else if (record->kind == SWITCH_BLOCKED || record->kind == SWITCH_GAP)
            pace_note_stir(&poller->pace, record->time);
        if (record->kind != SWITCH_GAP)
            continue;
        IDMAP_FOR (entry, &poller->by_tid)
            take_switch(poller, entry->pointer, record);
    }
}

/* Returns false if the thread is gone. */
static bool look_at(struct poller *poller, struct watched_thread *thread)
{
    struct look look = {.time = clock_now(),
                        .state = THREAD_BLOCKED,
                        .delay = poller->delay,
                        .round_gap = poller->round_gap,
                        .will_know_ends = poller->has_switches};
    struct blocked_at at = {0};
    if (!probe_clocks(&thread->probe, &look.clocks))
        return false;
    const bool has_run = look.clocks.slices != thread->last.clocks.slices ||
                         look.clocks.cpu != thread->last.clocks.cpu;
    if (has_run || poller->wall || thread->last.state != THREAD_BLOCKED)
        look.state = probe_state(&thread->probe, &at);
    if (has_run && poller->has_switches && !thread->bounds.resumed_at)
        read_switches(poller);
    thread->is_stirred = false;
    if (look.state == THREAD_BLOCKED && thread->is_asked_to_stop && poller->hooks->attend) {
        poller->hooks->attend(poller, false);
        if (!thread->is_asked_to_stop) /* that was the stop, and no wait of its own */
            return true;
    }
    if (look.state == THREAD_DENIED)
        note_unwatchable(poller, thread->tid, EPERM);
    /* A leader that has exited keeps its ID, which an exec may bring back to life. */
    if (look.state == THREAD_GONE && thread->tid != thread->pid)
        return false;
    if (look.state == THREAD_GONE)
        guess_end(poller, thread);
    if (is_another_thread(thread, &look.clocks, look.time) || look.state < THREAD_RUNNING ||
        thread->last.state < THREAD_RUNNING)
        start_afresh(poller, thread, &look.clocks, look.time);

    if (poller->wall && look.state >= THREAD_RUNNING) {
        if (poller->hooks->waiting && ledger_wants_stack(&thread->waits, &look))
            poller->hooks->waiting(poller, thread, at.pc, look.time);
        waits_charge(&poller->waits, thread, &look, &at);
    }
    take_clocks(poller, thread, &look.clocks);
    if (look.state == THREAD_BLOCKED && poller->hooks->blocked &&
        (has_run || thread->last.state != THREAD_BLOCKED))
        poller->hooks->blocked(poller, thread, &at);
    thread->gap = excess(look.time, thread->last.time);
    thread->last_blocked = look.state == THREAD_BLOCKED ? look.time : thread->last_blocked;
    thread->last.state = look.state;
    thread->last.delay = look.delay;
    thread->last.time = look.time;
    if (has_run || look.state == THREAD_RUNNING)
        thread->last_activity = look.time;
    if (look.state == THREAD_BLOCKED)
        thread->slices_at_rest = look.clocks.slices;
    else if (look.state == THREAD_RUNNING && poller->hooks->running && !poller->closing)
        poller->hooks->running(poller, thread);
    return true;
}

/* Looks at the thread. Returns false if it has left its list, for the other or for good. */
static bool stays(struct poller *poller, struct watched_thread *thread, bool was_idle)
{
    if (poller->is_paused ? !poller_read_clocks(poller, thread) : !look_at(poller, thread)) {
        guess_end(poller, thread);
        leave(poller, thread, true);
        idmap_remove(&poller->by_tid, thread->tid);
        destroy_thread(thread);
        return false;
    }
    const bool is_idle =
        excess(thread->last.time, thread->last_activity) > IDLE_AFTER || poller->is_paused;
    if (is_idle && !was_idle)
        VEC_PUSH(&poller->idle, thread);
    else if (was_idle && !is_idle)
        VEC_PUSH(&poller->active, thread);
    return is_idle == was_idle;
}

static void rouse_stirred(struct poller *poller)
{
    for (size_t i = poller->idle.count; poller->is_idle_stirred && i-- > 0;) {
        if (!poller->idle.items[i]->is_stirred)
            continue;
        VEC_PUSH(&poller->active, poller->idle.items[i]);
        poller->idle.items[i] = poller->idle.items[--poller->idle.count];
    }
    poller->is_idle_stirred = false;
}

static bool needs_look(const struct poller *poller, const struct watched_thread *thread)
{
    return !poller->has_switches || poller->closing || thread->is_stirred ||
           thread->cause.may_change || thread->last.state != THREAD_BLOCKED ||
           excess(poller->wanted_cpu_at, thread->last.time) > UNSTIRRED_INTERVAL;
}

static void do_round(struct poller *poller, size_t idle_looks)
{
    read_switches(poller);
    rouse_stirred(poller);
    for (size_t i = 0; i < poller->active.count;) {
        if (stays(poller, poller->active.items[i], false))
            i++;
        else
            poller->active.items[i] = poller->active.items[--poller->active.count];
    }
    for (idle_looks = MIN(idle_looks, poller->idle.count); idle_looks > 0; idle_looks--) {
        const size_t i = poller->next_idle < poller->idle.count ? poller->next_idle : 0;
        poller->next_idle = i;
        if (!needs_look(poller, poller->idle.items[i]) ||
            stays(poller, poller->idle.items[i], true))
            poller->next_idle++;
        else
            poller->idle.items[i] = poller->idle.items[--poller->idle.count];
    }
}

static void look_at_all(struct poller *poller)
{
    poller->closing = true;
    poller->next_idle = 0;
    do_round(poller, SIZE_MAX);
    poller->closing = false;
}

static void flush_waits(struct poller *poller, uint64_t time)
{
    IDMAP_FOR (entry, &poller->by_tid)
        waits_flush(&poller->waits, entry->pointer, time);
}

/* Returns the mark that is still to come, if any. A wait that ends would take its savings along. */
static uint64_t pass_mark(struct poller *poller)
{
    uint64_t mark = LOAD(poller->mark);
    if (!mark || clock_now() < mark)
        return mark ? mark : UINT64_MAX;
    if (!poller->is_paused) {
        flush_waits(poller, mark - 1);
        look_at_all(poller);
        flush_waits(poller, mark - 1);
    }
    __atomic_compare_exchange_n(&poller->mark, &mark, 0, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return UINT64_MAX;
}

static void close_books(struct poller *poller)
{
    if (poller->hooks->attend)
        poller->hooks->attend(poller, true);
    if (poller->is_paused)
        return;
    look_at_all(poller);
    IDMAP_FOR (entry, &poller->by_tid)
        leave(poller, entry->pointer, false);
}

static void reopen_books(struct poller *poller)
{
    VEC_FOR (thread, &poller->idle)
        VEC_PUSH(&poller->active, *thread);
    poller->idle.count = 0;
    VEC_FOR (thread, &poller->active) {
        poller_read_clocks(poller, *thread);
        (*thread)->last_activity = clock_now();
        (*thread)->last.state = THREAD_RUNNING;
        open_books(poller, *thread, (*thread)->last_activity);
    }
}

static void follow_pause_request(struct poller *poller)
{
    const bool paused = LOAD(poller->wants_pause);
    if (paused == poller->is_paused)
        return;
    if (paused)
        close_books(poller);
    else
        reopen_books(poller);
    poller->is_paused = paused;
    STORE(poller->has_paused, paused);
}

static bool is_unusual_delay(struct poller *poller, uint64_t delay)
{
    poller->least_delay = MIN(delay, poller->least_delay + poller->least_delay / 64 + 1);
    return delay > 4 * poller->least_delay + USUAL_DELAY;
}

struct cost_meter {
    uint64_t time, cpu_time, rounds;
};

static void measure_cost(struct poller *poller, struct cost_meter *meter, uint64_t now)
{
    meter->rounds++;
    if (now - meter->time < COST_INTERVAL)
        return;
    const uint64_t cpu_time = clock_cpu();
    pace_note_cost(&poller->pace, cpu_time - meter->cpu_time, meter->rounds);
    *meter = (struct cost_meter){now, cpu_time, 0};
}

static void *run(void *argument)
{
    struct poller *poller = argument;
    pthread_setname_np(pthread_self(), POLLER_NAME);
    const bool is_real_time = schedule_promptly();
    create_timer(poller);
    while (!LOAD(poller->wants_begin) && !LOAD(poller->stopping))
        poller_sleep(poller, clock_now() + LONGEST_SLEEP);

    const size_t idle_looks =
        IDLE_LOOKS_PER_MILLISECOND * MAX(poller->period / MILLISECOND, UINT64_C(1));
    struct cost_meter meter = {.time = clock_now()};
    for (uint64_t due = meter.time; !LOAD(poller->stopping);) {
        const bool was_paused = poller->is_paused;
        follow_pause_request(poller);
        const uint64_t mark = pass_mark(poller), now = clock_now();
        if (now >= due || was_paused != poller->is_paused) {
            poller->wanted_cpu_at = MIN(due, poller->woke_at);
            poller->round_gap = poller->round_at ? now - poller->round_at : 0;
            poller->round_at = now;
            const uint64_t delay = excess(now, due);
            poller->delay = !is_real_time && is_unusual_delay(poller, delay) ? delay : 0;
            if (poller->hooks->prepare)
                poller->hooks->prepare(poller, now);
            STORE(poller->has_begun, true);
            do_round(poller, idle_looks);
            STORE(poller->rounds, poller->rounds + !poller->is_paused);
            measure_cost(poller, &meter, now);
            /* A little lateness is made up for, but there is no burst after a long delay. */
            due =
                MAX(MIN(due, now), excess(now, poller->period / 2)) +
                (poller->is_paused ? PAUSED_INTERVAL
                                   : pace_next_interval(&poller->pace, now, poller->has_switches));
        }
        if (poller->hooks->attend)
            poller->hooks->attend(poller, false);
        const uint64_t done = clock_now();
        /* A wait that the next round finds to have ended is sent as of its end. */
        poller->waits.earliest = MIN(poller->wall ? poller->wanted_cpu_at : done, mark - 1);
        STORE(poller->progress, poller->waits.earliest);
        poller_sleep(poller, MIN(MIN(due, mark), done + LONGEST_SLEEP));
    }
    close_books(poller);
    if (poller->has_timer)
        timer_delete(poller->timer);
    return NULL;
}

struct error *poller_init(struct poller *poller, const struct poller_hooks *hooks,
                          const struct sampler_context *context, const struct sampler *sampler)
{
    const struct sampler_options *options = context->options;
    *poller = (struct poller){
        .hooks = hooks,
        .waits = {.capture = &poller->capture, .looks_into_queues = !hooks->stops_threads},
        .wall = options->wall,
        .period = SECOND / options->frequency,
        .pace = pace_begin(clock_now(), SECOND / options->frequency, !hooks->stops_threads),
        .is_paused = options->start_paused,
        .wants_pause = options->start_paused,
        .has_paused = options->start_paused,
    };
    capture_init(&poller->capture, context->feed, sampler);
    TRY(probe_check_kernel());
    const int code = thread_start(&poller->thread, run, poller);
    poller->started = code == 0;
    return code ? error_os(code, "cannot start a thread") : NULL;
}

void poller_deinit(struct poller *poller)
{
    poller_stop(poller);
    IDMAP_FOR (entry, &poller->by_tid)
        destroy_thread(entry->pointer);
    idmap_deinit(&poller->by_tid);
    VEC_FREE(&poller->active);
    VEC_FREE(&poller->idle);
    VEC_FREE(&poller->switches);
    cause_finder_deinit(&poller->waits.causes);
    attribute_list_deinit(&poller->waits.joined);
    place_finder_deinit(&poller->waits.finder);
    capture_deinit(&poller->capture);
}

void poller_add_wait_source(struct poller *poller, const struct sampler_context *context)
{
    struct source_list *sources = context->sources;
    poller->switch_source = context->first;
    poller->waits.causes.reads_kernel_stacks = context->options->kernel;
    poller->waits.causes.threads = &poller->by_tid;
    poller->waits.causes.runtimes = poller->capture.feed->runtimes;
    poller->waits.source =
        source_list_add(sources, source_of_waits(&sources->items[poller->clock_source]));
}

/* The poller is quick to answer, unless it is stuck behind a target's exec. */
static void wake_and_await(struct poller *poller, const bool *answer, bool expected)
{
    pthread_kill(poller->thread, SIGCHLD);
    const struct timespec step = clock_timespec(100 * MICROSECOND);
    for (const uint64_t limit = clock_now() + SECOND;
         LOAD(*answer) != expected && clock_now() < limit;)
        nanosleep(&step, NULL);
}

void poller_begin(struct poller *poller)
{
    STORE(poller->wants_begin, true);
    wake_and_await(poller, &poller->has_begun, true);
}

void poller_set_paused(struct poller *poller, bool paused)
{
    STORE(poller->wants_pause, paused);
    wake_and_await(poller, &poller->has_paused, paused);
}

void poller_stop(struct poller *poller)
{
    if (!poller->started)
        return;
    STORE(poller->stopping, true);
    pthread_kill(poller->thread, SIGCHLD);
    pthread_join(poller->thread, NULL);
    poller->started = false;
}

void poller_set_mark(struct poller *poller, uint64_t time)
{
    if (poller->wall)
        STORE(poller->mark, time);
}

uint64_t poller_progress(const struct poller *poller)
{
    return LOAD(poller->progress);
}

void poller_count(const struct poller *poller, struct totals *totals)
{
    totals->values[TOTAL_CPU_TIME] = LOAD(poller->cpu_time);
    totals->values[TOTAL_POLLS] = LOAD(poller->rounds);
    totals->values[TOTAL_DOUBTFUL_WAIT_TIME] = LOAD(poller->waits.doubtful_time);
}
