/*
 * Holds a launched command at each mapping of code while it starts, so that an event can be put on
 * a function before its first call. It traces the command's system calls, and lets go for good at
 * the first signal, thread, child or sleep, or before anything that being traced would change.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* Embed this in the user. */
struct slow_start {
    /* Is called on another thread, while the command is held. Returns whether it has all it needs.
     */
    bool (*inspect)(struct slow_start *start);

    /* Private. */
    uint32_t pid; /* 0 unless the thread runs */
    pthread_t thread;
    sem_t has_seized;
    bool is_abandoned; /* atomic */
};

/* Call it before the command is released. If ptrace is denied, nothing is held. */
void slow_start_begin(struct slow_start *start, uint32_t pid);

/* Waits until the command has been let go: a second at most, unless CPUs are crowded. */
void slow_start_finish(struct slow_start *start, bool at_once);
