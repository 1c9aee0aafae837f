/* One reading of a CPython process, and how it names a frame. */
#pragma once

#include "record/runtime/python/python_objects.h"
#include "record/runtime/script_walk.h"

/* From 3.14, a frame's references carry flags. */
#define REFERENCE_TAGS UINT64_C(3)

/* What the modules that run tasks keep for good. Each is 0 until it is found. */
struct python_schedulers {
    uint64_t next_search;
    bool has_greenlets;
    bool has_asyncio;
    uint64_t task_set, running_tasks; /* before 3.14: a set of weak references, and a dictionary */
    /* From 3.14, the offsets of these: */
    uint64_t task_node, interpreter_tasks, thread_tasks, thread_loop, thread_running_task;
    uint64_t task_coroutine; /* an offset too, which differs even between patch releases */
    uint64_t next_heap_scan;
};

struct python_process {
    struct script_process base;
    struct python_layout layout; /* its version is 0 until it is loaded */
    uint64_t code_type;
    struct python_schedulers schedulers;
};

struct python_walk {
    struct script_walk *walk;
    struct python_process *process;
    struct python_memory memory;
    uint64_t runtime;
    uint64_t outermost_frame;
};

/*
 * Appends the frame at that address to the walk's, unless it is one of the interpreter's own. False
 * if it is no frame.
 */
bool python_add_frame(struct python_walk *python, uint64_t frame);
