/*
 * naps [short]: waits in several ways, and prints how many seconds each took: thousands of short
 * naps, and unless told to stop there, one under a frame of varying size and one under a realigned
 * frame.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"
#include "stopwatch.h"

static KEEP void short_naps(int count)
{
    for (int i = 0; i < count; i++) {
        usleep(200);
        for (volatile int work = 0; work < 20000; work++)
            continue;
    }
}

/* Leaves return addresses behind, where the next frame's array will lie. */
static KEEP void litter(int depth)
{
    if (depth > 0)
        litter(depth - 1);
}

static KEEP void in_grown_frame(int size)
{
    char bytes[size];
    TOUCH(bytes);
    usleep(200000);
}

static KEEP void in_aligned_frame(int size)
{
    _Alignas(256) char aligned[256];
    char bytes[size];
    TOUCH(aligned);
    TOUCH(bytes);
    usleep(200000);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#define TIMED(function, argument)                                                                  \
    do {                                                                                           \
        litter(50);                                                                                \
        const double began = now();                                                                \
        function(argument);                                                                        \
        printf(#function " %f\n", now() - began);                                                  \
    } while (0)

int main(int argc, char **argv)
{
    TIMED(short_naps, 3000);
    if (strcmp(argv[argc - 1], "short") == 0)
        return 0;
    MEASURE("main", BURN(500)); /* many holds, whose errors must not add up */
    TIMED(in_grown_frame, 3000);
    TIMED(in_aligned_frame, 3000);
    return 0;
}
