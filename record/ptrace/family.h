/* The processes and threads that the ptrace sampler follows. For the poller's thread. */
#pragma once

#include "record/poll/poller.h"
#include "record/ptrace/discovery.h"
#include "record/ptrace/map_watch.h"

struct followed_process {
    size_t thread_count;
    struct map_watch maps;
    clockid_t clock;
    uint64_t cpu_time; /* at the last reading */
};

struct family {
    struct discovery discovery;
    struct sampler_context context;
    struct poller *poller;
    struct idmap processes;
    bool whole_processes; /* not just some threads of them */
    bool adopts_orphans;
    uint64_t next_reading;
    bool was_paused;
    uint64_t cpu_time; /* atomic; it includes threads that were gone before they were found */
};

void family_init(struct family *family, const struct sampler_context *context,
                 struct poller *poller);
void family_deinit(struct family *family);

/* Adds the target on the first call, and later what it has started. Queues their events. */
void family_update(struct family *family, uint64_t now);

void family_read_clocks(struct family *family);
void family_remove(struct family *family, const struct watched_thread *thread);

/* Queues the thread's name if that has changed. */
void family_check_name(struct family *family, struct watched_thread *thread, uint64_t time);

struct map_watch *family_maps(struct family *family, const struct watched_thread *thread);
