/* Finds the threads and child processes that the target starts, without tracing it. */
#pragma once

#include "format/base/idmap.h"
#include "format/base/vec.h"
#include "record/proc/procfs.h"

struct candidate {
    uint32_t tid;
    uint64_t birth; /* roughly */
    struct thread_status status;
};

/* An ID that has been given out, but is not in /proc. */
struct unborn {
    uint32_t tid;
    uint64_t birth;
};

/* Embed this in the sampler. */
struct discovery {
    /* Whether a thread is known, and so needs no offering. */
    bool (*knows)(struct discovery *discovery, uint32_t tid);
    /* Is shown new threads, the target's or not; a parent comes before its children. */
    void (*offer)(struct discovery *discovery, const struct candidate *candidate);

    int loadavg_fd;
    uint32_t last_id;
    uint64_t began, last_poll;
    VEC(struct unborn) unborn;
    struct idmap earlier_children;
    uint64_t next_scan, earliest_scan, routine_interval;
};

/* The children that it has now are never offered. */
void discovery_leave_children_of(struct discovery *discovery, uint32_t pid);

void discovery_begin(struct discovery *discovery);
void discovery_deinit(struct discovery *discovery);

/* Cheap enough for every round. Returns whether it is time for discovery_scan. */
bool discovery_poll(struct discovery *discovery, uint64_t now);

/* Lists the threads and children of the processes that are being followed. */
void discovery_scan(struct discovery *discovery, const u32_vec *pids);

/* Offers a process, unless it is known or was there before. Returns whether it was taken. */
bool discovery_take_child(struct discovery *discovery, uint32_t pid);
