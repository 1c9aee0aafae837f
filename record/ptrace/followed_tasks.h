/* The processes and threads that the ptrace sampler follows. For the poller's thread. */
#pragma once

#include "record/poll/poller.h"
#include "record/ptrace/discovery.h"
#include "record/ptrace/map_watch.h"
#include "record/ptrace/stop_weight.h"
#include "record/ptrace/transfers.h"

struct followed_thread {
    struct watched_thread watched;
    uint64_t sample_count, cpu_at_sample, cpu_at_user_sample;
    struct kernel_time in_kernel;
    uint64_t first_kernel_time, cpu_at_kernel_time; /* the latter is 0 until that is read */
    uint64_t name_hash;
    struct transfer_guard transfers;
    /* Of the look at which it was last asked to stop. */
    struct look asked;
    uint64_t since_look, poller_came_at;
    bool stops_promptly; /* it was on a CPU when it was last asked to */
};

static inline struct followed_thread *followed_thread_of(struct watched_thread *thread)
{
    return CONTAINER_OF(thread, struct followed_thread, watched);
}

struct followed_process {
    bool is_whole; /* if not, only the threads that were named are followed, and nothing new */
    size_t thread_count;
    struct map_watch maps;
    clockid_t clock;
    uint64_t cpu_time; /* at the last reading */
};

struct followed_tasks {
    struct discovery discovery;
    struct sampler_context context;
    struct poller *poller;
    struct idmap processes;
    bool has_whole_processes, adopts_orphans;
    pthread_mutex_t lock;
    u32_vec newcomers; /* under the lock */
    uint64_t next_reading;
    bool was_paused;
    uint64_t cpu_time; /* atomic; it includes threads that were gone before they were found */
};

void followed_init(struct followed_tasks *followed, const struct sampler_context *context,
                   struct poller *poller);
void followed_deinit(struct followed_tasks *followed);

/* Adds the target on the first call, and later what it has started. Queues their events. */
void followed_update(struct followed_tasks *followed, uint64_t now);

/* Has the next update add these processes. Any thread may call it. */
void followed_adopt(struct followed_tasks *followed, const u32_vec *pids);

/* For the end: adds the orphans that have fallen to sprof since the last look. */
void followed_find_orphans(struct followed_tasks *followed);

void followed_read_clocks(struct followed_tasks *followed);
void followed_remove(struct followed_tasks *followed, const struct watched_thread *thread);

/* Queues the thread's name if that has changed. */
void followed_check_name(struct followed_tasks *followed, struct watched_thread *thread,
                         uint64_t time);

struct map_watch *followed_maps(struct followed_tasks *followed,
                                const struct watched_thread *thread);
