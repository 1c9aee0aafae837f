#include "format/base/pool.h"

#include <sched.h>
#include <signal.h>

#include "format/base/clock.h"
#include "format/base/vec.h"

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB); /* whatever the user's stack limit is */
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked ends the process without its handler */
    sigdelset(&all, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return code;
}

void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t time)
{
    const struct timespec deadline = clock_timespec(time);
    pthread_cond_timedwait(condition, lock, &deadline);
}

size_t usable_cpu_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct job *first, *last;
    size_t unfinished;
    size_t max_threads;
    bool closing;
    VEC(pthread_t) threads;
};

struct pool *pool_create(size_t max_threads)
{
    struct pool *pool = NEW(struct pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->max_threads = max_threads;
    return pool;
}

/* Called with the lock held: runs one job, or sleeps until something changes. */
static void work_or_wait(struct pool *pool)
{
    struct job *job = pool->first;
    if (!job) {
        pthread_cond_wait(&pool->changed, &pool->lock);
        return;
    }
    pool->first = job->next;
    pthread_mutex_unlock(&pool->lock);
    job->run(job);
    pthread_mutex_lock(&pool->lock);
    if (--pool->unfinished == 0)
        pthread_cond_broadcast(&pool->changed);
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing)
        work_or_wait(pool);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void pool_submit(struct pool *pool, struct job *job)
{
    pthread_mutex_lock(&pool->lock);
    job->next = NULL;
    *(pool->first ? &pool->last->next : &pool->first) = job;
    pool->last = job;
    pool->unfinished++;
    pthread_t thread;
    if (pool->threads.count < MIN(pool->max_threads, pool->unfinished) &&
        thread_start(&thread, work, pool) == 0)
        VEC_PUSH(&pool->threads, thread);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->unfinished)
        work_or_wait(pool);
    pthread_mutex_unlock(&pool->lock);
}

void pool_wait_in_order(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->unfinished && pool->threads.count)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pool_wait(pool);
}

bool pool_is_idle(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    const bool is_idle = !pool->unfinished;
    pthread_mutex_unlock(&pool->lock);
    return is_idle;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    VEC_FOR (thread, &pool->threads)
        pthread_join(*thread, NULL);
    VEC_FREE(&pool->threads);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
