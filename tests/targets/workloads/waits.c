/* A program that is slow because it waits. The main thread spends 1.0 s on a mutex,
 * 0.5 s in 50 sleeps, 0.7 s reading a pipe and 0.2 s computing.
 * Sleeps overrun, so it prints how long each wait really was.
 * Build with -pthread, at -O2 and at -O0: the second needs rbp to unwind. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;
static volatile long sink;

static KEEP void *holder(void *arg)
{
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&locked);
    usleep(1000000);
    pthread_mutex_unlock(&lock);
    return arg;
}

static KEEP void wait_lock(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    sink++;
}

static KEEP void backoff(void)
{
    for (int i = 0; i < 50; i++)
        usleep(10000);
    sink++;
}

static KEEP void *writer(void *arg)
{
    int fd = *(int *)arg;
    for (int i = 0; i < 7; i++) {
        usleep(100000);
        sink += write(fd, "x", 1);
    }
    close(fd);
    return arg;
}

static KEEP void read_pipe(int fd)
{
    char byte;
    while (read(fd, &byte, 1) > 0)
        sink++;
}

static KEEP void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (long i = 0; i < 200000; i++)
            sink += i;
}

static long queued_nanoseconds(void)
{
    char line[100], *rest;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    strtol(line, &rest, 10);
    return strtol(rest, NULL, 10);
}

/* A clock that stands still while this thread runs or queues for a CPU. */
static double blocked_seconds(void)
{
    struct timespec wall, cpu;
    long queued;
    do { /* again if a preemption came between the readings */
        queued = queued_nanoseconds();
        clock_gettime(CLOCK_MONOTONIC, &wall);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    } while (queued_nanoseconds() - queued > 500000);
    return (double)(wall.tv_sec - cpu.tv_sec) + (double)(wall.tv_nsec - cpu.tv_nsec - queued) / 1e9;
}

int main(void)
{
    pthread_t holding, writing;
    int ends[2];
    if (pipe(ends) || pthread_barrier_init(&locked, NULL, 2) ||
        pthread_create(&holding, NULL, holder, NULL))
        return 1;
    pthread_barrier_wait(&locked);
    const double start = blocked_seconds();
    wait_lock();
    const double unlocked = blocked_seconds();
    backoff();
    const double retried = blocked_seconds();
    if (pthread_create(&writing, NULL, writer, &ends[1]))
        return 1;
    read_pipe(ends[0]);
    printf("%f %f %f\n", unlocked - start, retried - unlocked, blocked_seconds() - retried);
    compute();
    return pthread_join(holding, NULL) || pthread_join(writing, NULL);
}
