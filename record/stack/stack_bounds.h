/* Where the stack that a thread is on ends. Nothing records it, so it is worked out and cached. */
#pragma once

#include "format/base/idmap.h"
#include "record/stack/stack_span.h"

/* A stack in the middle of some other memory (a fiber's) has no known top: this much is read. */
#define FOREIGN_STACK_BOUND (256 * KIB)

struct stack_top {
    uint64_t address;
    uint64_t frames_end; /* 0, or a lower address above which there are no frames */
    bool is_bound;       /* the stack may go on */
    bool is_threads_own;
    bool is_foreign;  /* it is known to be neither the thread's own nor a runtime's */
    bool is_off_task; /* the thread has tasks, and this stack is not one's */

    /* The stack that the thread may have switched here from, with its callers. */
    struct stack_span origin;
    struct stack_span way_back; /* the part of it that a frame here may lead to */
    struct resume_point resume; /* on that, if it is a task's */
    uint64_t task_record;
};

/* For one thread of sprof. A zeroed cache is empty. */
struct stack_bounds {
    struct idmap by_tid;
    uint64_t expiry;
};

void stack_bounds_deinit(struct stack_bounds *bounds);

/* `registers` are a frame's on that stack. `find_task` may be NULL. Returns 0 or an errno value. */
int stack_bounds_find(struct stack_bounds *bounds, const struct event *sample,
                      const uint64_t registers[MAX_REGISTERS], task_stack_finder *find_task,
                      struct stack_top *top);

/*
 * For a whole region of a foreign stack that was just found: another guarded stack that its first
 * frames point to, as when a program has grown its stack twice. Empty if there is none.
 */
struct stack_span stack_bounds_earlier_segment(struct stack_bounds *bounds, uint32_t tid,
                                               const struct stack_region *region, uint64_t fp);
