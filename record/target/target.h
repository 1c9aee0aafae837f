/* The processes and threads that a recording begins with. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"
#include "format/base/error.h"

struct target_task {
    uint32_t pid;
    uint32_t tid; /* 0 for all the threads of the process */
    int stat_fd;
};

struct target {
    VEC(struct target_task) tasks;
    bool launched; /* the one task is our child, and has yet to run its command */
};

void target_deinit(struct target *target);

/* Adds a process, or with `one_thread` a thread. Adding one twice does nothing. */
MUST_CHECK struct error *target_add(struct target *target, uint32_t id, bool one_thread);

bool target_has_process(const struct target *target, uint32_t pid);
bool target_has_thread(const struct target *target, uint32_t pid, uint32_t tid);
bool target_is_alive(const struct target *target);

/* A live thread of the task: a process's leader may have exited. */
uint32_t target_live_thread(const struct target_task *task);

/* Whether the task is the first to name its process. */
bool target_task_is_first(const struct target *target, const struct target_task *task);

/* Appends the processes' command lines. */
void target_describe(const struct target *target, struct buf *out);
