/*
 * usage: splits MILLISECONDS COMPUTE CALLS SHORT LONG [MORE]. Goes round computing, making system
 * calls, waiting twice and computing again, each for about so many microseconds, until those add up
 * to the first argument. Prints each part's CPU time and wall time.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"
#include "stopwatch.h"

static struct pollfd watched[400];
static long spins_per_ms, polls_per_ms;

KEEP void compute(long microseconds)
{
    for (long i = microseconds * spins_per_ms / 1000, x = 3; i > 0; i--) {
        x *= x;
        __asm__ volatile("" : "+r"(x));
    }
}

KEEP void compute_more(long microseconds)
{
    compute(microseconds);
}

KEEP void call(long microseconds)
{
    for (long i = microseconds * polls_per_ms / 1000; i > 0; i--)
        poll(watched, sizeof watched / sizeof *watched, 0);
}

KEEP void short_wait(long microseconds)
{
    TOUCH(usleep((useconds_t)microseconds));
}

/* It has another depth and another system call than the short one. */
KEEP void long_wait(long microseconds)
{
    TOUCH(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000 * microseconds}, NULL));
}

static void calibrate(long *per_ms, long trial, void (*work)(long))
{
    *per_ms = trial;
    const long began = stopwatch_clock(CLOCK_THREAD_CPUTIME_ID);
    work(1000);
    *per_ms = 1 + trial * 1000000 / (stopwatch_clock(CLOCK_THREAD_CPUTIME_ID) - began);
}

int main(int count, char **arguments)
{
    struct {
        const char *name;
        void (*run)(long);
        long cpu, wall;
    } parts[] = {{"compute", compute},
                 {"call", call},
                 {"short_wait", short_wait},
                 {"long_wait", long_wait},
                 {"compute_more", compute_more}};
    const int part_count = count - 2;
    int ends[2];
    if (part_count < 4 || part_count > 5 || pipe(ends))
        return 1;
    for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
        watched[i] = (struct pollfd){ends[0], POLLIN, 0};
    calibrate(&spins_per_ms, 500000, compute);
    calibrate(&polls_per_ms, 100, call);

    /* Reading the CPU clock invites the scheduler, so the wall clock is read on its far side. */
    unsigned seed = 1;
    long wall = stopwatch_clock(CLOCK_MONOTONIC), cpu = stopwatch_clock(CLOCK_THREAD_CPUTIME_ID);
    for (long left = 1000 * atol(arguments[1]); left > 0;) {
        for (int i = 0; i < part_count; i++) {
            const long length = atol(arguments[2 + i]) * (90 + rand_r(&seed) % 21) / 100;
            if (!length)
                continue;
            parts[i].run(length);
            parts[i].wall += stopwatch_clock(CLOCK_MONOTONIC) - wall;
            const long now = stopwatch_clock(CLOCK_THREAD_CPUTIME_ID);
            wall = stopwatch_clock(CLOCK_MONOTONIC);
            parts[i].cpu += now - cpu;
            cpu = now;
            left -= length;
        }
    }
    for (int i = 0; i < part_count; i++)
        printf("%s %ld %ld\n", parts[i].name, parts[i].cpu, parts[i].wall);
    return 0;
}
