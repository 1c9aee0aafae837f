#include "record/perf/alerts.h"

#include "format/base/clock.h"

#define LINGER (20 * MILLISECOND)
#define LONGEST_BIRTH (250 * MILLISECOND)

/* Changing visits every thread's events, so the time between changes follows what it took. */
#define REST_PER_COST 50

void alerts_init(struct alerts *alerts)
{
    *alerts = (struct alerts){0};
    /* A reader that waits for it must lend its priority, or its ring would fill. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&alerts->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void alerts_deinit(struct alerts *alerts)
{
    pthread_mutex_destroy(&alerts->lock);
}

void alerts_begin(struct alerts *alerts, const struct perf_counters *counters, bool paused)
{
    pthread_mutex_lock(&alerts->lock);
    alerts->counters = counters;
    alerts->is_paused = paused;
    pthread_mutex_unlock(&alerts->lock);
}

/* Called with the lock held. */
static void apply(struct alerts *alerts)
{
    const struct perf_counters *counters = alerts->counters;
    const uint64_t began = clock_now();
    perf_counters_swap(alerts->is_quiet ? &counters->samples : &counters->quiet_samples,
                       alerts->is_quiet ? &counters->quiet_samples : &counters->samples);
    alerts->earliest_quiet = began + REST_PER_COST * (clock_now() - began);
}

void alerts_set_paused(struct alerts *alerts, bool paused)
{
    pthread_mutex_lock(&alerts->lock);
    alerts->is_paused = paused;
    __atomic_store_n(&alerts->is_quiet, false, __ATOMIC_RELAXED);
    alerts->earliest_quiet = clock_now() + LINGER;
    perf_counters_enable(&alerts->counters->quiet_samples, false);
    perf_counters_enable(&alerts->counters->samples, !paused);
    pthread_mutex_unlock(&alerts->lock);
}

void alerts_want(struct alerts *alerts, uint64_t now, uint64_t until)
{
    const bool is_quiet = __atomic_load_n(&alerts->is_quiet, __ATOMIC_RELAXED);
    if (is_quiet ? until <= now : excess(now, until) < LINGER)
        return;
    pthread_mutex_lock(&alerts->lock);
    if (alerts->is_quiet == is_quiet && alerts->counters && alerts->counters->quiet_samples.count &&
        !alerts->is_paused && (is_quiet || now >= alerts->earliest_quiet)) {
        __atomic_store_n(&alerts->is_quiet, !is_quiet, __ATOMIC_RELAXED);
        apply(alerts);
        alerts->changed_at = now;
    }
    pthread_mutex_unlock(&alerts->lock);
}

void alerts_note_births(struct alerts *alerts, uint64_t first_birth)
{
    pthread_mutex_lock(&alerts->lock);
    if (alerts->changed_at && first_birth < alerts->changed_at + LONGEST_BIRTH &&
        !alerts->is_paused)
        apply(alerts);
    pthread_mutex_unlock(&alerts->lock);
}
