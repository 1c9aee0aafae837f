/* How to read a runtime in a live process: one row for each of symbol/runtime/runtime.h. */
#pragma once

#include "record/runtime/script_walk.h"

/* What a runtime has no need of is NULL. */
struct runtime_ops {
    /* For script frames. NULL for an unknown version. The process is freed with free(). */
    struct script_process *(*create)(const struct runtime_image *binary);
    script_walker *walk;

    task_stack_finder *find_task_stack;
};
