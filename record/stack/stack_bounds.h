/* Where the stack that a thread is on ends. Nothing records it, so it is worked out and cached. */
#pragma once

#include "format/base/idmap.h"
#include "format/event/event.h"

/* A stack in the middle of some other memory (a fiber's) has no known top: this much is read. */
#define FOREIGN_STACK_BOUND (256 * KIB)

struct stack_top {
    uint64_t address;
    bool is_bound; /* the stack may go on */
    bool is_threads_own;
    uint64_t goroutine_start,
        goroutine_end; /* the stack of one that the thread has stepped off, or 0 */
};

/* For one thread of sprof. A zeroed cache is empty. */
struct stack_bounds {
    struct idmap by_tid;
    uint64_t expiry;
};

void stack_bounds_deinit(struct stack_bounds *bounds);

/* `registers` are those of a frame on that stack. Returns 0 or an errno value. */
int stack_bounds_find(struct stack_bounds *bounds, uint32_t tid, uint64_t now,
                      const uint64_t registers[MAX_REGISTERS], struct stack_top *top);
