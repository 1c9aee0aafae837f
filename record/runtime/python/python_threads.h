/* Finds CPython's states of the thread that was sampled. */
#pragma once

#include "record/runtime/python/python_objects.h"
#include "record/runtime/script_walk.h"

/* From 3.12, frames with this owner or a higher one lie on the C stack, and run no code. */
#define OWNED_BY_ENTRY 3
#define MAX_NESTED_STATES 32

/* The states that have frames on one thread: one for each interpreter that it is in. */
struct python_states {
    struct python_state {
        uint64_t position; /* on the thread's stack, if there are several */
        uint64_t address;
    } items[MAX_NESTED_STATES]; /* innermost first */
    size_t count;
    bool is_cut; /* there were more */
};

void python_find_states(struct script_walk *walk, const struct python_memory *memory,
                        uint64_t runtime, struct python_states *found);

uint64_t python_current_frame(const struct python_memory *memory, uint64_t state);

/* The ID that the process knows that pthread_t by. */
uint32_t python_tid_of(struct remote *remote, uint64_t pthread);

uint64_t python_main_interpreter(const struct python_memory *memory, uint64_t runtime);

/* Appends the interpreter's states. */
void python_list_states(const struct python_memory *memory, uint64_t interpreter, u64_vec *states);
