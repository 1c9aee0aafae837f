/* Threads: starting one, and a pool that runs jobs in the order given. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts a thread with all signals but faults blocked. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* A condition whose waits go by CLOCK_MONOTONIC, and so ignore a step of the wall clock. */
void condition_init(pthread_cond_t *condition);
void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t time);

/* How many CPUs this process may use. */
size_t usable_cpu_count(void);

/* Embed this in the job's own data, which must stay put until the job has run. */
struct job {
    void (*run)(struct job *job);
    struct job *next;
};

struct pool;

/* Threads start as they are needed. With none, jobs run in pool_wait. */
struct pool *pool_create(size_t max_threads);
void pool_submit(struct pool *pool, struct job *job);

/* Helps with the queue, and returns when every job has finished. */
void pool_wait(struct pool *pool);

/*
 * The same, but it leaves the jobs to the pool's thread, so that a pool of one keeps their order.
 * It runs them itself only if no thread could be started.
 */
void pool_wait_in_order(struct pool *pool);

bool pool_is_idle(struct pool *pool);

/* Drops the jobs that have not begun, and waits for the others. */
void pool_destroy(struct pool *pool);
