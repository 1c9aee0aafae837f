/* How to read a runtime in a live process: one row for each of symbol/runtime/runtime.h. */
#pragma once

#include "record/runtime/script_walk.h"

/*
 * If a thread with the state `own` may be waiting for the runtime's one lock at that futex: the
 * state that holds the lock, or any known state if none does. Otherwise 0.
 */
typedef uint64_t lock_finder(uint32_t tid, uint64_t own, uint64_t futex, bool *is_held);

/* What a runtime has no need of is NULL. */
struct runtime_ops {
    /* For script frames and tasks. NULL for an unknown version. The process is freed with free().
     */
    struct script_process *(*create)(const struct runtime_image *binary);
    script_walker *walk;
    bool needs_libraries; /* to tell generated code from native code */

    task_stack_finder *find_task_stack;
    /* Fills the walk's list with the tasks that are not running, while the process runs on. */
    script_walker *list_tasks;

    lock_finder *find_lock_state;

    /* Fills the walk's labels. False if the process has never shown that it uses any. */
    script_walker *read_labels;
};
