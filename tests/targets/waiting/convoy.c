/* convoy [processes]: a janitor takes a lock 8 times for 50 ms of work, while three others want it
 * for a moment now and then. With an argument, they are processes and the lock has no variable. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define WAITERS 3

#ifndef ROUNDS
#define ROUNDS 8
#define HOLD 50    /* milliseconds */
#define PAUSE 1000 /* microseconds */
#endif

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, *lock = &cache_lock;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static struct {
    pthread_mutex_t lock;
    atomic_bool is_over;
} * shared;

static KEEP void lookup(void)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
}

static KEEP void *serve(void *nothing)
{
    for (; !shared->is_over; usleep(200))
        lookup();
    return nothing;
}

static KEEP void flush_cache(void)
{
    pthread_mutex_lock(lock);
    BURN(HOLD);
    pthread_mutex_unlock(lock);
}

static KEEP void *tidy(void *nothing)
{
    prctl(PR_SET_NAME, "janitor");
    for (int i = 0; i < ROUNDS; i++, usleep(PAUSE))
        flush_cache();
    shared->is_over = true;
    return nothing;
}

static KEEP void *await_work(void *nothing)
{
    static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
#ifdef YIELDS
    for (int i = 0; i < YIELDS; i++)
        sched_yield();
#endif
    pthread_mutex_lock(&own);
    for (;;)
        pthread_cond_wait(&never, &own);
    return nothing;
}

int main(int argc, char **argv __attribute__((unused)))
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_t threads[WAITERS + 2];
    if (argc > 1) {
        pthread_mutexattr_t kind;
        pthread_mutexattr_init(&kind);
        pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
        pthread_mutex_init(lock = &shared->lock, &kind);
    }
    for (int i = 0; i <= WAITERS; i++)
        if (argc == 1)
            pthread_create(&threads[i], NULL, i ? serve : tidy, NULL);
        else if (fork() == 0)
            _exit((i ? serve : tidy)(NULL) != NULL);
    pthread_create(&threads[WAITERS + 1], NULL, await_work, NULL);
    for (int i = 0; i <= WAITERS; i++)
        if (argc == 1)
            pthread_join(threads[i], NULL);
        else
            wait(NULL);
    return 0;
}
