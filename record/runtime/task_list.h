/* What one look at a process's suspended tasks has found. Those that wait alike are counted. */
#pragma once

#include "format/base/strtab.h"
#include "format/event/event.h"

/* Of one process. Any further ones are left out. */
#define MAX_TASKS 500000

/* It has either script frames or a native stack. */
struct suspended_task {
    uint32_t inner_tid;       /* of the thread that runs it, as the process knows that; or 0 */
    bool is_ready;            /* only a turn to run is lacking */
    bool is_cut;              /* its outer frames are missing */
    const char *name, *thing; /* either may be empty */
    struct cursor labels;     /* as a walk has them */
    struct script_stack script;

    uint64_t pc, fp, link;
    struct stack_region stack;
    uint64_t calls; /* a hash of the return addresses in that */
};

/* A zeroed one is empty. */
struct task_list {
    VEC(struct task_group {
        struct suspended_task first;
        uint64_t count;
    }) groups;
    size_t task_count;
    bool is_partial; /* there were too many */

    /* Private. */
    struct idmap numbers;
    struct arena storage;
    size_t stored_bytes;
};

void task_list_deinit(struct task_list *list); /* and it is empty again */

/* Copies what it keeps, but for script functions. */
void task_list_add(struct task_list *list, const struct suspended_task *task);
