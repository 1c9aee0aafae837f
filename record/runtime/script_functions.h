/*
 * The script functions that have been seen, which memos and queued samples point to. A program may
 * make new code for ever, so they are kept in generations. When the newest has grown large it is
 * closed, and functions that are still running are found afresh for the next. A closed generation
 * is freed once no reader works with it, and the samples that readers took with it have been sent.
 */
#pragma once

#include <pthread.h>

#include "format/base/strtab.h"
#include "format/event/script.h"

#define GENERATION_BYTES (2 * MIB)

struct function_generation {
    uint64_t number; /* from 1 */

    /* Private. */
    struct idmap by_key;
    struct arena storage;
    struct strtab files;
    size_t bytes;
    size_t readers;
    uint64_t unused_since; /* 0 until it is closed and has no readers */
};

/* A zeroed table is empty. Any thread may use it. */
struct script_functions {
    pthread_mutex_t lock;
    VEC(struct function_generation *) generations;
    struct function_generation *open; /* atomic; may be NULL */
    uint64_t last_number;
};

void script_functions_deinit(struct script_functions *functions);

/*
 * Moves a reader on from `*held`, which may be NULL, to the open generation. Its samples so far
 * must have been queued.
 */
void script_functions_enter(struct script_functions *functions, struct function_generation **held);

/* The lasting copy in a generation that the caller holds. */
const struct script_function *script_functions_keep(struct script_functions *functions,
                                                    struct function_generation *held,
                                                    struct script_function function);

/* Closes and frees generations. Nothing may point into queued samples from before `sent_until`. */
void script_functions_tidy(struct script_functions *functions, uint64_t sent_until);
