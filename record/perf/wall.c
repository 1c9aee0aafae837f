#include "record/perf/wall.h"

#include "format/base/clock.h"
#include "record/proc/procfs.h"
#include "record/target/denial.h"

/* How often a running thread's CPU clock is compared with its samples. */
#define TALLY_INTERVAL (20 * MILLISECOND)

struct newcomer {
    uint32_t pid, tid;
    uint64_t birth;
};

struct perf_wall {
    struct poller poller;
    struct sampler_context context;
    pthread_mutex_t lock;
    VEC(struct newcomer) newcomers;
    struct idmap followed; /* by tid, with -t: the threads that have or inherit sample events */
    struct idmap balances; /* by tid: CPU time less the weight of samples, plus BALANCE_BIAS */
};

#define BALANCE_BIAS (UINT64_C(1) << 62)

static void watch_newcomers(struct poller *poller, uint64_t now __attribute__((unused)))
{
    struct perf_wall *wall = CONTAINER_OF(poller, struct perf_wall, poller);
    pthread_mutex_lock(&wall->lock);
    VEC_FOR (newcomer, &wall->newcomers)
        poller_watch(poller, newcomer->pid, newcomer->tid, newcomer->birth);
    wall->newcomers.count = 0;
    pthread_mutex_unlock(&wall->lock);
}

static void send_tally(struct poller *poller, struct watched_thread *thread,
                       bool gone __attribute__((unused)))
{
    struct event event =
        sample_of(thread, thread->last_look, excess(thread->clocks.cpu, thread->charged_cpu),
                  SAMPLE_UNSAMPLED);
    thread->charged_cpu = thread->clocks.cpu;
    if (event.sample.weight && !poller->is_paused)
        sample_source_push(&poller->source, &event);
}

static void tally_now_and_then(struct poller *poller, struct watched_thread *thread)
{
    if (excess(thread->clocks.cpu, thread->charged_cpu) >= TALLY_INTERVAL)
        send_tally(poller, thread, false);
}

static void add_newcomer(struct perf_wall *wall, struct newcomer newcomer)
{
    idmap_put(&wall->followed, newcomer.tid, true);
    pthread_mutex_lock(&wall->lock);
    VEC_PUSH(&wall->newcomers, newcomer);
    pthread_mutex_unlock(&wall->lock);
}

struct error *perf_wall_create(const struct sampler_context *context, struct event_queue *queue,
                               struct perf_wall **wall)
{
    static const struct poller_hooks hooks = {
        .prepare = watch_newcomers, .running = tally_now_and_then, .leaving = send_tally};
    *wall = NEW(struct perf_wall);
    (*wall)->context = *context;
    pthread_mutex_init(&(*wall)->lock, NULL);
    VEC_FOR (task, &context->target->tasks)
        TRY(check_may_inspect(target_live_thread(task), "--wall needs ptrace permission"));
    return poller_init(&(*wall)->poller, &hooks, context->options, queue);
}

void perf_wall_destroy(struct perf_wall *wall)
{
    if (!wall)
        return;
    poller_deinit(&wall->poller);
    VEC_FREE(&wall->newcomers);
    idmap_deinit(&wall->followed);
    idmap_deinit(&wall->balances);
    pthread_mutex_destroy(&wall->lock);
    free(wall);
}

struct poller *perf_wall_poller(struct perf_wall *wall)
{
    return &wall->poller;
}

void perf_wall_begin(struct perf_wall *wall)
{
    const struct target *target = wall->context.target;
    VEC_FOR (task, &target->tasks) {
        AUTO_VEC u32_vec tids = {0};
        procfs_threads(task->pid, &tids);
        VEC_FOR (tid, &tids)
            if (target_has_thread(target, task->pid, *tid))
                add_newcomer(wall, (struct newcomer){task->pid, *tid, 0});
    }
    poller_begin(&wall->poller);
}

void perf_wall_notice(struct perf_wall *wall, const struct event *event)
{
    const bool some_threads_only = wall->context.target->tasks.items[0].tid != 0;
    if (event->kind == EVENT_THREAD &&
        (!some_threads_only || idmap_get(&wall->followed, event->parent.tid)))
        add_newcomer(wall, (struct newcomer){event->pid, event->tid, event->time});
    else if (event->kind == EVENT_EXIT)
        idmap_remove(&wall->followed, event->tid);
}

/* Time in the kernel that may not be sampled shows as CPU time that the samples do not cover. */
bool perf_wall_settle(struct perf_wall *wall, struct event *event)
{
    if (event->kind == EVENT_EXIT)
        idmap_remove(&wall->balances, event->tid);
    if (event->kind != EVENT_SAMPLE || event->sample.flags & SAMPLE_WAITS)
        return true;
    const bool is_tally = event->sample.flags & SAMPLE_UNSAMPLED;
    const uint64_t known = idmap_get(&wall->balances, event->tid);
    uint64_t balance =
        (known ? known : BALANCE_BIAS) + (is_tally ? event->sample.weight : -event->sample.weight);
    if (is_tally) {
        /* The next sample will stand for up to a period that has passed already. */
        event->sample.weight = excess(balance, BALANCE_BIAS + wall->poller.period);
        balance -= event->sample.weight;
    }
    idmap_put(&wall->balances, event->tid, balance);
    return event->sample.weight != 0;
}
