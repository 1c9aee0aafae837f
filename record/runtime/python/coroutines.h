/* One asyncio task: its chain of coroutines, and the task that awaits it. */
#pragma once

#include "record/runtime/python/python_schedulers.h"

struct asyncio_task {
    uint64_t coroutine, loop, name;
    struct telltale future; /* that it waits for, or 0 */
};

/* False if it is no task, or runs something else than a coroutine of Python's. */
bool asyncio_read_task(struct python_walk *python, uint64_t address, struct asyncio_task *task);

/* The name that the program has given it, if any. */
bool asyncio_task_name(struct python_walk *python, const struct asyncio_task *task,
                       struct buf *out);

uint64_t coroutine_frame(const struct python_memory *memory, uint64_t coroutine);

struct await_chain {
    enum {
        CHAIN_SUSPENDED,
        CHAIN_RUNNING,
        CHAIN_OVER, /* or it made no sense */
    } state;
    const struct script_function *innermost;
    uint64_t innermost_frame;
};

/* Appends the frames of a suspended coroutine and of those that it awaits, outermost first. */
struct await_chain coroutine_add_frames(struct python_walk *python, uint64_t coroutine);

/* Whether only the loop's attention is lacking. `now` is by the target's monotonic clock. */
bool asyncio_task_is_ready(struct python_walk *python, const struct asyncio_task *task,
                           const struct await_chain *chain, uint64_t now);

struct awaiter {
    uint64_t task;
    uint64_t future; /* what it waits for itself: the other, or one that the other helps to end */
};

/* Zeros if no task is known to wait for this one. */
struct awaiter asyncio_awaiter_of(struct python_walk *python, uint64_t task);
