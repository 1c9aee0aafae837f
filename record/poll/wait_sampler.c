#include "record/poll/wait_sampler.h"

#include <unistd.h>

#include "format/base/clock.h"
#include "record/poll/poller.h"
#include "record/proc/procfs.h"
#include "record/target/denial.h"

/* The map cannot hold 0, and a balance may be negative. */
#define BALANCE_BIAS (UINT64_C(1) << 62)

struct newcomer {
    uint32_t pid, tid;
    uint64_t birth;
};

struct wait_sampler {
    struct sampler base;
    const struct target *target;
    struct poller poller;
    struct idmap balances; /* by tid: CPU time less the weight of samples, plus BALANCE_BIAS */

    pthread_mutex_t lock;
    VEC(struct newcomer) newcomers;
    struct idmap followed; /* by tid: the threads whose own new ones are sampled too */
};

static struct wait_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct wait_sampler, base);
}

static void watch_newcomers(struct poller *poller, uint64_t now __attribute__((unused)))
{
    struct wait_sampler *sampler = CONTAINER_OF(poller, struct wait_sampler, poller);
    pthread_mutex_lock(&sampler->lock);
    VEC_FOR (newcomer, &sampler->newcomers)
        if (!sampler->target->is_cpu_wide ||
            (newcomer->pid != (uint32_t)getpid() && !procfs_is_kernel_thread(newcomer->tid)))
            poller_watch(poller, newcomer->pid, newcomer->tid, newcomer->birth);
    sampler->newcomers.count = 0;
    pthread_mutex_unlock(&sampler->lock);
}

static void tally_finally(struct poller *poller, struct watched_thread *thread,
                          bool gone __attribute__((unused)))
{
    poller_send_cpu_time(poller, thread);
}

/* Called with the lock held. */
static void add_newcomer(struct wait_sampler *sampler, struct newcomer newcomer)
{
    idmap_put(&sampler->followed, newcomer.tid, true);
    VEC_PUSH(&sampler->newcomers, newcomer);
}

static void begin(struct sampler *base)
{
    struct wait_sampler *sampler = from_base(base);
    AUTO_VEC target_thread_vec threads = {0};
    target_list_threads(sampler->target, &threads);
    pthread_mutex_lock(&sampler->lock);
    VEC_FOR (thread, &threads)
        if (thread->is_sampled)
            add_newcomer(sampler, (struct newcomer){.pid = thread->pid, .tid = thread->tid});
    pthread_mutex_unlock(&sampler->lock);
    poller_begin(&sampler->poller);
}

/*
 * The kernel announces the births by threads that are not sampled too. It does so for each CPU
 * apart, so a thread may be announced before its parent.
 */
static bool is_sampled(const struct wait_sampler *sampler, const struct event *birth)
{
    return idmap_get(&sampler->followed, birth->parent.tid) ||
           target_has_only_whole_processes(sampler->target) ||
           target_has_whole_process(sampler->target, birth->parent.pid);
}

static void notice(struct sampler *base, const struct event *event)
{
    struct wait_sampler *sampler = from_base(base);
    if (event->kind != EVENT_THREAD && event->kind != EVENT_EXIT)
        return;
    pthread_mutex_lock(&sampler->lock);
    if (event->kind == EVENT_EXIT)
        idmap_remove(&sampler->followed, event->tid);
    else if (is_sampled(sampler, event))
        add_newcomer(sampler, (struct newcomer){event->pid, event->tid,
                                                event->parent.tid ? event->time : 0});
    pthread_mutex_unlock(&sampler->lock);
}

/*
 * Time in the kernel, which may not be sampled, shows as CPU time that the samples do not cover. So
 * the poller sends tallies of all CPU time, and here each is cut down to what the samples missed.
 */
static bool settle(struct sampler *base, struct queued_event *queued)
{
    struct wait_sampler *sampler = from_base(base);
    struct event *event = &queued->event;
    if (event->kind == EVENT_EXIT)
        idmap_remove(&sampler->balances, event->tid);
    if (event->kind != EVENT_SAMPLE || event->sample.source != sampler->poller.clock_source)
        return true;
    const uint64_t known = idmap_get(&sampler->balances, event->tid);
    uint64_t balance = known ? known : BALANCE_BIAS;
    if (queued->notes.sampler == base) {
        balance += event->sample.weight;
        /* The next sample will stand for up to a period that has passed already. */
        event->sample.weight = excess(balance, BALANCE_BIAS + sampler->poller.period);
    }
    idmap_put(&sampler->balances, event->tid, balance - event->sample.weight);
    return event->sample.weight != 0;
}

static void set_paused(struct sampler *base, bool paused)
{
    poller_set_paused(&from_base(base)->poller, paused);
}

static void set_mark(struct sampler *base, uint64_t time)
{
    poller_set_mark(&from_base(base)->poller, time);
}

static void count(struct sampler *base, struct totals *totals)
{
    const struct wait_sampler *sampler = from_base(base);
    totals->values[TOTAL_DOUBTFUL_WAIT_TIME] =
        __atomic_load_n(&sampler->poller.waits.doubtful_time, __ATOMIC_RELAXED);
}

static uint64_t progress(struct sampler *base, uint64_t drained_until __attribute__((unused)))
{
    return poller_progress(&from_base(base)->poller);
}

static void stop(struct sampler *base)
{
    poller_stop(&from_base(base)->poller);
}

static void destroy(struct sampler *base)
{
    struct wait_sampler *sampler = from_base(base);
    poller_deinit(&sampler->poller);
    VEC_FREE(&sampler->newcomers);
    idmap_deinit(&sampler->followed);
    idmap_deinit(&sampler->balances);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

struct error *wait_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = begin,
                                           .set_paused = set_paused,
                                           .set_mark = set_mark,
                                           .count = count,
                                           .notice = notice,
                                           .progress = progress,
                                           .settle = settle,
                                           .stop = stop,
                                           .destroy = destroy};
    static const struct poller_hooks hooks = {.thread_size = sizeof(struct watched_thread),
                                              .prepare = watch_newcomers,
                                              .running = poller_tally_cpu_time,
                                              .leaving = tally_finally};
    TRY(error_context(target_check_each(context->target, check_may_inspect),
                      "--wall needs ptrace permission"));
    struct wait_sampler *created = NEW(struct wait_sampler);
    created->base = (struct sampler){.ops = &ops, .name = "waits", .start_time = clock_now()};
    created->target = context->target;
    pthread_mutex_init(&created->lock, NULL);
    struct error *error = poller_init(&created->poller, &hooks, context, &created->base);
    if (error) {
        destroy(&created->base);
        return error;
    }
    created->poller.clock_source = 0;
    poller_add_wait_source(&created->poller, context);
    *sampler = &created->base;
    return NULL;
}
