/* Notices when a process's code changes: nothing announces that to a sampler that only polls. */
#pragma once

#include "record/capture/feed.h"
#include "record/proc/procfs.h"

struct code_area {
    uint64_t start, end, file_offset, inode;
};

struct map_watch {
    VEC(struct code_area) areas;    /* as last sent */
    struct code_area latest_single; /* sent since, on its own */
    int maps_fd, statm_fd;
    uint64_t signature;
    bool can_query;
    char program_name[THREAD_NAME_SIZE]; /* as last sent, or inherited */
    uint64_t program;                    /* its inode */
    uint64_t last_scan, scan_cost;
};

/* `parent` is the process that this one was forked from, or NULL. */
void map_watch_init(struct map_watch *watch, uint32_t pid, const struct map_watch *parent);
void map_watch_deinit(struct map_watch *watch);

struct map_check {
    struct feed *feed;
    uint32_t pid, tid;
    uint64_t time;
    uint64_t pc;
};

/* Call it before queueing a sample, while the thread stands still. Queues mappings and execs. */
void map_watch_check(struct map_watch *watch, const struct map_check *check);

/* Call it afterwards. Now and then it looks for changes that left no sign. */
void map_watch_recheck(struct map_watch *watch, const struct map_check *check);
