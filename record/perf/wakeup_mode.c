#include "record/perf/wakeup_mode.h"

#include "format/base/clock.h"

void wakeup_mode_init(struct wakeup_mode *mode)
{
    *mode = (struct wakeup_mode){0};
    /* A reader that waits for it must lend its priority, or its ring would fill. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&mode->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void wakeup_mode_deinit(struct wakeup_mode *mode)
{
    pthread_mutex_destroy(&mode->lock);
}

void wakeup_mode_begin(struct wakeup_mode *mode, const struct perf_counters *counters, bool paused)
{
    pthread_mutex_lock(&mode->lock);
    mode->counters = counters;
    __atomic_store_n(&mode->is_quiet, false, __ATOMIC_RELAXED);
    mode->state = (struct wakeup_state){
        .can_be_quiet = counters && counters->quiet_samples.count > 0, .is_paused = paused};
    pthread_mutex_unlock(&mode->lock);
}

/* Called with the lock held. */
static void apply(struct wakeup_mode *mode)
{
    const struct perf_counters *counters = mode->counters;
    const uint64_t began = clock_now();
    if (mode->state.is_quiet)
        perf_counters_swap(&counters->samples, &counters->quiet_samples);
    else
        perf_counters_swap(&counters->quiet_samples, &counters->samples);
    wakeups_note_cost(&mode->state, began, clock_now());
}

void wakeup_mode_set_paused(struct wakeup_mode *mode, bool paused)
{
    pthread_mutex_lock(&mode->lock);
    wakeups_note_pause(&mode->state, paused, clock_now());
    __atomic_store_n(&mode->is_quiet, false, __ATOMIC_RELAXED);
    perf_counters_set_paused(mode->counters, paused);
    pthread_mutex_unlock(&mode->lock);
}

void wakeup_mode_want(struct wakeup_mode *mode, uint64_t now, uint64_t until)
{
    if (!wakeups_may_change(__atomic_load_n(&mode->is_quiet, __ATOMIC_RELAXED), now, until))
        return;
    struct wakeup_state *state = &mode->state;
    pthread_mutex_lock(&mode->lock);
    if (wakeups_must_change(state, now, until)) {
        state->is_quiet = !state->is_quiet;
        state->changed_at = now;
        __atomic_store_n(&mode->is_quiet, state->is_quiet, __ATOMIC_RELAXED);
        apply(mode);
    }
    pthread_mutex_unlock(&mode->lock);
}

void wakeup_mode_note_births(struct wakeup_mode *mode, uint64_t first_birth)
{
    pthread_mutex_lock(&mode->lock);
    if (wakeups_may_be_missed(&mode->state, first_birth))
        apply(mode);
    pthread_mutex_unlock(&mode->lock);
}
