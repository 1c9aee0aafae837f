#include "record/perf/wakeup_mode.h"

#include "format/base/clock.h"

#define LINGER (20 * MILLISECOND)
#define LONGEST_BIRTH (250 * MILLISECOND)

/* Changing visits every thread's events, so the time between changes follows what it took. */
#define REST_PER_COST 50

void wakeup_mode_init(struct wakeup_mode *wakeup_mode)
{
    *wakeup_mode = (struct wakeup_mode){0};
    /* A reader that waits for it must lend its priority, or its ring would fill. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&wakeup_mode->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void wakeup_mode_deinit(struct wakeup_mode *wakeup_mode)
{
    pthread_mutex_destroy(&wakeup_mode->lock);
}

void wakeup_mode_begin(struct wakeup_mode *wakeup_mode, const struct perf_counters *counters,
                       bool paused)
{
    pthread_mutex_lock(&wakeup_mode->lock);
    wakeup_mode->counters = counters;
    wakeup_mode->is_paused = paused;
    pthread_mutex_unlock(&wakeup_mode->lock);
}

/* Called with the lock held. */
static void apply(struct wakeup_mode *wakeup_mode)
{
    const struct perf_counters *counters = wakeup_mode->counters;
    const uint64_t began = clock_now();
    perf_counters_swap(wakeup_mode->is_quiet ? &counters->samples : &counters->quiet_samples,
                       wakeup_mode->is_quiet ? &counters->quiet_samples : &counters->samples);
    wakeup_mode->earliest_quiet = began + REST_PER_COST * (clock_now() - began);
}

void wakeup_mode_set_paused(struct wakeup_mode *wakeup_mode, bool paused)
{
    pthread_mutex_lock(&wakeup_mode->lock);
    wakeup_mode->is_paused = paused;
    __atomic_store_n(&wakeup_mode->is_quiet, false, __ATOMIC_RELAXED);
    wakeup_mode->earliest_quiet = clock_now() + LINGER;
    perf_counters_enable(&wakeup_mode->counters->quiet_samples, false);
    perf_counters_enable(&wakeup_mode->counters->samples, !paused);
    pthread_mutex_unlock(&wakeup_mode->lock);
}

void wakeup_mode_want(struct wakeup_mode *wakeup_mode, uint64_t now, uint64_t until)
{
    const bool is_quiet = __atomic_load_n(&wakeup_mode->is_quiet, __ATOMIC_RELAXED);
    if (is_quiet ? until <= now : excess(now, until) < LINGER)
        return;
    pthread_mutex_lock(&wakeup_mode->lock);
    if (wakeup_mode->is_quiet == is_quiet && wakeup_mode->counters &&
        wakeup_mode->counters->quiet_samples.count && !wakeup_mode->is_paused &&
        (is_quiet || now >= wakeup_mode->earliest_quiet)) {
        __atomic_store_n(&wakeup_mode->is_quiet, !is_quiet, __ATOMIC_RELAXED);
        apply(wakeup_mode);
        wakeup_mode->changed_at = now;
    }
    pthread_mutex_unlock(&wakeup_mode->lock);
}

void wakeup_mode_note_births(struct wakeup_mode *wakeup_mode, uint64_t first_birth)
{
    pthread_mutex_lock(&wakeup_mode->lock);
    if (wakeup_mode->changed_at && first_birth < wakeup_mode->changed_at + LONGEST_BIRTH &&
        !wakeup_mode->is_paused)
        apply(wakeup_mode);
    pthread_mutex_unlock(&wakeup_mode->lock);
}
