/*
 * Lets a target measure its own work, as the truth to compare a profile with. Each measurement is
 * a line added to the file that $TARGET_TIMES names, if any. tests/truth.py reads it.
 */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The calling thread's clocks, in nanoseconds. */
struct stopwatch {
    long wall, cpu, queued;
};

static inline long stopwatch_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* How long the thread has waited for a CPU; 0 where there is no /proc. */
static inline long stopwatch_queued(void)
{
    char text[80] = "";
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (fd < 0)
        return 0;
    const char *space = read(fd, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
    close(fd);
    return space ? atol(space) : 0;
}

/* A preemption between the readings would put them out of step, so they are then taken again. */
static inline struct stopwatch stopwatch_start(void)
{
    struct stopwatch now;
    do {
        now.queued = stopwatch_queued();
        now.cpu = stopwatch_clock(CLOCK_THREAD_CPUTIME_ID);
        now.wall = stopwatch_clock(CLOCK_MONOTONIC);
    } while (stopwatch_queued() - now.queued > 500000);
    return now;
}

static inline void stopwatch_stop(struct stopwatch began, const char *name)
{
    const struct stopwatch now = stopwatch_start();
    const char *path = getenv("TARGET_TIMES");
    const int fd = path ? open(path, O_WRONLY | O_APPEND) : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%s %ld %ld %ld %ld\n", name, syscall(SYS_gettid), now.wall - began.wall,
            now.cpu - began.cpu, now.queued - began.queued);
    close(fd);
}

#define MEASURE(name, statement)                                                                   \
    do {                                                                                           \
        const struct stopwatch began_ = stopwatch_start();                                         \
        statement;                                                                                 \
        stopwatch_stop(began_, name);                                                              \
    } while (0)
