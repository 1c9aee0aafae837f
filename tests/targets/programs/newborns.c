/*
 * Keeps replacing threads, so that some are born during any attach. After a line on standard
 * input, each of the WORKERS that are then alive is named "worker" and uses 20 ms of CPU time.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

enum {
    WORKERS = 40
};

static atomic_bool go;
static sem_t done;

static void *live(void *unused);

static void start_worker(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, live, NULL) || pthread_detach(thread))
        exit(1);
}

static KEEP void work(void)
{
    pthread_setname_np(pthread_self(), "worker");
    MEASURE(__func__, BURN(20));
}

static void *live(void *unused)
{
    usleep(3000);
    if (go) {
        work();
        sem_post(&done);
    } else {
        start_worker();
    }
    return unused;
}

int main(void)
{
    sem_init(&done, 0, 0);
    for (int i = 0; i < WORKERS; i++)
        start_worker();
    puts("ready");
    fflush(stdout);
    getchar();
    go = 1;
    for (int i = 0; i < WORKERS; i++)
        sem_wait(&done);
    return 0;
}
