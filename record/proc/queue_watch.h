/*
 * How long the target waits for a CPU, against how long it runs. One thread is looked at a time,
 * the last that was sampled, so the cost is the same for any number of threads.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define QUEUE_WATCH_SLOTS 128

/* A zeroed one is ready. */
struct queue_watch {
    bool sees_births;  /* every thread began with the recording, so all its time counts */
    uint32_t next_tid; /* to look at, or 0 */
    uint32_t repeated_tid, repeats;
    uint64_t queued_time, cpu_time; /* of the threads that were looked at */
    struct queue_reading {
        uint32_t tid;
        uint64_t queued_time, cpu_time;
    } last[QUEUE_WATCH_SLOTS];
};

void queue_watch_look(struct queue_watch *watch);

/* A thread's times add up, so one that comes up again and again is looked at only now and then. */
void queue_watch_look_if_due(struct queue_watch *watch);

/* Fills in the times from a descriptor of "schedstat", which may be -1. False if there are none. */
bool queue_reading_take(int fd, struct queue_reading *reading);
