/*
 * A thread of sprof that looks at the target's threads on a jittered timer. It charges their
 * waiting under --wall, and tells its owner which of them run. Threads that have been idle are
 * looked at in turn, a few at a time, so that they cost next to nothing.
 */
#pragma once

#include <pthread.h>

#include "record/capture/sampler.h"
#include "record/poll/pace.h"
#include "record/poll/waits.h"

struct poller;

/* The functions are called on the poller's thread, and any may be NULL. */
struct poller_hooks {
    /* Of what the owner keeps for each thread, which begins with a struct watched_thread. */
    size_t thread_size;
    bool stops_threads; /* and so learns where they queue for a CPU */
    /* Before each round, paused or not: the place to add threads. */
    void (*prepare)(struct poller *poller, uint64_t now);
    /* After each look that finds the thread running. */
    void (*running)(struct poller *poller, struct watched_thread *thread);
    /* After each look that finds the thread blocked, unless it was so at the last. */
    void (*blocked)(struct poller *poller, struct watched_thread *thread,
                    const struct blocked_at *at);
    /* A new wait's stack, with this program counter, is about to be read. */
    void (*waiting)(struct poller *poller, struct watched_thread *thread, uint64_t pc,
                    uint64_t now);
    /* The thread is about to be forgotten, or with `!gone`, sampling pauses or ends. */
    void (*leaving)(struct poller *poller, struct watched_thread *thread, bool gone);
    /* SIGCHLD has come, or time has passed. With `finally`, nothing may be left held. */
    void (*attend)(struct poller *poller, bool finally);
};

/* Embed this in the owner. */
struct poller {
    const struct poller_hooks *hooks;
    struct capture capture;
    bool wall;
    uint32_t clock_source;
    struct wait_recorder waits;
    uint64_t period;
    struct sampler *switch_source; /* or NULL */

    /* For the hooks. */
    struct idmap by_tid;
    bool is_paused;
    uint64_t delay;         /* of this round, if the scheduler made that unusually long; else 0 */
    uint64_t wanted_cpu_at; /* for this round; no thread made way for it before then */

    /* Private. */
    VEC(struct watched_thread *) active, idle;
    size_t next_idle;
    switch_record_vec switches; /* scratch */
    bool has_switches, is_idle_stirred;
    uint64_t round_at, round_gap; /* when the last round began, and how long after the one before */
    struct pace pace;
    timer_t timer;
    bool has_timer;
    uint64_t alarm; /* when the timer goes off */
    uint64_t woke_at;
    uint64_t least_delay; /* from the timer to a round */
    bool closing;         /* the round only settles accounts */
    bool denial_noted;
    pthread_t thread;
    bool started;
    /* Atomic. */
    bool wants_begin, has_begun, wants_pause, has_paused, stopping;
    uint64_t progress, rounds, cpu_time;
    uint64_t mark; /* 0 if there is none to come */
};

/*
 * The thread waits for poller_begin, before which the owner must set `clock_source`, and under
 * --wall call poller_add_wait_source. Call poller_deinit even on failure.
 */
MUST_CHECK struct error *poller_init(struct poller *poller, const struct poller_hooks *hooks,
                                     const struct sampler_context *context,
                                     const struct sampler *sampler);
void poller_deinit(struct poller *poller);

void poller_add_wait_source(struct poller *poller, const struct sampler_context *context);

void poller_begin(struct poller *poller);
void poller_set_paused(struct poller *poller, bool paused);
void poller_stop(struct poller *poller);

/* Waiting from before that time is to be sent as of before it. */
void poller_set_mark(struct poller *poller, uint64_t time);

/* The time up to which all of its events are queued. */
uint64_t poller_progress(const struct poller *poller);

/* Fills in the CPU time that it has seen the threads use, and its rounds. */
void poller_count(const struct poller *poller, struct totals *totals);

/*
 * For hooks: starts watching a thread, unless it is gone or watched already. With a `birth` time,
 * all that it has done since counts; with 0, only what it does from now on.
 */
struct watched_thread *poller_watch(struct poller *poller, uint32_t pid, uint32_t tid,
                                    uint64_t birth);

/* For hooks: takes the clocks as they are now, for a thread that has stopped. */
bool poller_read_clocks(struct poller *poller, struct watched_thread *thread);

/* For hooks: queues the thread's CPU time that no sample stands for yet, as not sampled. */
void poller_send_cpu_time(struct poller *poller, struct watched_thread *thread);

/* The same, once there is enough of it to be worth a sample. */
void poller_tally_cpu_time(struct poller *poller, struct watched_thread *thread);

/* For hooks: sleeps until the time, or until SIGCHLD comes. */
void poller_sleep(struct poller *poller, uint64_t until);
