/* Stretches of a target's memory that hold stacks. */
#pragma once

#include "format/event/event.h"

/* Runtime addresses. A zeroed span is empty. */
struct stack_span {
    uint64_t start, end;
};

static inline bool stack_span_holds(struct stack_span span, uint64_t address)
{
    return address >= span.start && address < span.end;
}

/* Of a thread in a runtime whose tasks have stacks of their own. What is not known is empty. */
struct task_stacks {
    struct stack_span task;     /* of the task that it runs, or has stepped off for the moment */
    struct stack_span system;   /* where it runs between tasks, and foreign code */
    struct resume_point resume; /* as the task last saved it, which may be long ago */
    struct stack_span way_back; /* where in the other of the two a frame on this one may lead */
    uint64_t record;            /* the address of the runtime's own, of that task */
};

/* What is known of one thread. All but the first member are the finder's, and begin zeroed. */
struct task_clues {
    struct stack_span own;        /* the stack that it was started on, or empty */
    uint64_t worker, system_task; /* the addresses of the runtime's records */
    struct stack_span system;
    unsigned misses;
};

/* The memory that the stack pointer is in ends at `stack_end`. */
typedef struct task_stacks task_stack_finder(uint32_t tid, const uint64_t registers[MAX_REGISTERS],
                                             uint64_t stack_end, struct task_clues *clues);
