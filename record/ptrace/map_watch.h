/* Notices when a process's code changes: nothing announces that to a sampler that only polls. */
#pragma once

#include "record/capture/feed.h"
#include "record/proc/procfs.h"
#include "record/ptrace/code_area.h"

struct address_span {
    uint64_t start, end;
};

struct map_watch {
    code_area_vec areas; /* as last sent */
    /* All that there have been, and those that have gone: a report still takes them for mapped. */
    struct address_span libraries, vacated;
    int maps_fd, statm_fd;
    uint64_t signature;
    uint64_t check_count;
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

/* Call it before reading a stack, while the thread stands still. Queues mappings and execs. */
void map_watch_check(struct map_watch *watch, const struct map_check *check);

/* Call it next, with the stack, so that no caller is taken for a library that has gone. */
void map_watch_check_callers(struct map_watch *watch, const struct map_check *check,
                             const struct sample_event *sample);

/* Call it afterwards. Now and then it looks for changes that left no sign. */
void map_watch_recheck(struct map_watch *watch, const struct map_check *check);
