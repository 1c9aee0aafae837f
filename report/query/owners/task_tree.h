/*
 * A profile's processes under their parents, each followed by its threads. A process is all the
 * programs that it ran. One whose first thread did all its work is a single task, and a lone
 * process is left out above its threads.
 */
#pragma once

#include "format/profile/profile.h"

enum task_order {
    TASKS_BY_COST, /* with their descendants' */
    TASKS_BY_START,
};

struct task {
    uint32_t process; /* the entry of its dearest program; 0 for a thread */
    uint32_t id;      /* a pid or a tid */
    uint32_t name;    /* of a thread */
    bool is_thread;   /* a process may be one too */
    uint32_t depth;
    size_t parent;       /* a task */
    int64_t cost;        /* without that of other processes */
    uint64_t start, end; /* since the profile's start; a thread has no end */
};

struct task_tree {
    VEC(struct task) tasks; /* parents first; task 0 stands for all */
    size_t *task_of_thread; /* the innermost that the thread belongs to, or 0 */
};

/* What a thread of the profile adds to the tree. One that is not active gets no task. */
struct thread_cost {
    bool is_active;
    int64_t cost;
    uint64_t first_time;
};

void task_tree_init(struct task_tree *tree, const struct profile *profile,
                    const struct thread_cost *threads, enum task_order order);
void task_tree_deinit(struct task_tree *tree);

/* Where the tasks end that lie below this one. */
size_t task_tree_end_of(const struct task_tree *tree, size_t task);
