/*
 * crowd BUSY IDLE: BUSY threads each do a fixed amount of work while IDLE others sleep. Prints the
 * seconds that the work took, and how many of them were gaps in which it made no progress.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static atomic_int started;

static void *idle(void *unused)
{
    started++;
    pause();
    return unused;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct worker {
    pthread_t thread;
    double seconds, gaps;
};

static void *busy(void *argument)
{
    const double longest_step = 2e-6;
    struct worker *worker = argument;
    double gaps = 0, began = now(), last = began;
    for (unsigned long step = 0, x = 1; step < 6000000; step++) {
        for (int i = 0; i < 150; i++) {
            x = x * 0x9e3779b97f4a7c15UL + 1;
            __asm__ volatile("" : "+r"(x));
        }
        const double time = now();
        gaps += time - last > longest_step ? time - last : 0;
        last = time;
    }
    worker->seconds = last - began;
    worker->gaps = gaps;
    return NULL;
}

int main(int argc, char **argv)
{
    struct worker workers[64];
    pthread_t sleeper;
    const int busy_count = argc == 3 ? atoi(argv[1]) : 0;
    if (busy_count < 1 || busy_count > 64)
        return 2;
    for (int i = atoi(argv[2]); i > 0; i--)
        if (pthread_create(&sleeper, NULL, idle, NULL))
            return 1;
    while (started < atoi(argv[2]))
        usleep(1000);
    usleep(200000); /* until they are all asleep */
    for (int i = 0; i < busy_count; i++)
        pthread_create(&workers[i].thread, NULL, busy, &workers[i]);
    double seconds = 0, gaps = 0;
    for (int i = 0; i < busy_count; i++) {
        pthread_join(workers[i].thread, NULL);
        seconds += workers[i].seconds / busy_count;
        gaps += workers[i].gaps / busy_count;
    }
    printf("%.4f %.4f\n", seconds, gaps);
    return 0;
}
