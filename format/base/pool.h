/* Threads: starting one, and a pool that runs jobs in the order given. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* Starts a thread with all signals blocked. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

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

/* Drops the jobs that have not begun, and waits for the others. */
void pool_destroy(struct pool *pool);
