/* What a function of a runtime does to the stack that its thread is on. */
#pragma once

enum stack_switch {
    SWITCH_NONE,
    SWITCH_OFF_TASK,  /* it saves its stack pointer as the task's, and calls on the system stack */
    SWITCH_SUSPENDS,  /* the same, but it saves where its caller goes on, and never returns */
    SWITCH_ONTO_TASK, /* foreign code calls back: it lays a copy of its frame on the task's stack */
    SWITCH_DROPS_TASK, /* the task that its callers ran for is no longer the thread's */
};
