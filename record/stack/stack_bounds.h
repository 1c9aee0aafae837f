/* Where the stack that a thread is on ends. Nothing records it, so it is worked out and cached. */
#pragma once

#include "format/base/idmap.h"
#include "format/event/event.h"

/* A stack in the middle of some other memory (a fiber's) has no known top: this much is read. */
#define FOREIGN_STACK_BOUND (256 * KIB)

/* Runtime addresses. A zeroed span is empty. */
struct stack_span {
    uint64_t start, end;
};

static inline bool stack_span_holds(struct stack_span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

/*
 * For a runtime whose tasks have stacks of their own: that of the task which the thread is running,
 * or has stepped off for the moment. Empty if there is none.
 */
typedef struct stack_span task_stack_finder(uint32_t tid, const uint64_t registers[MAX_REGISTERS]);

struct stack_top {
    uint64_t address;
    bool is_bound; /* the stack may go on */
    bool is_threads_own;
    struct stack_span left_task; /* the stack of a task that the thread has stepped off */
};

/* For one thread of sprof. A zeroed cache is empty. */
struct stack_bounds {
    struct idmap by_tid;
    uint64_t expiry;
};

void stack_bounds_deinit(struct stack_bounds *bounds);

/* `registers` are a frame's on that stack. `find_task` may be NULL. Returns 0 or an errno value. */
int stack_bounds_find(struct stack_bounds *bounds, uint32_t tid, uint64_t now,
                      const uint64_t registers[MAX_REGISTERS], task_stack_finder *find_task,
                      struct stack_top *top);
