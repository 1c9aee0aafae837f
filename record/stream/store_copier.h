/* Stores the binaries that samples touch, and their debug files, on a thread of its own. */
#pragma once

#include "format/base/pool.h"
#include "record/proc/binaries.h"
#include "symbol/module/module.h"

struct store_copier {
    struct pool *pool;
    uint64_t allowance;          /* in the store, for one job at a time */
    struct error *problem;       /* the first, of jobs that have been forgotten */
    VEC(struct copy_job *) jobs; /* by the module's index; NULL until it is touched */
};

void store_copier_init(struct store_copier *store_copier);
void store_copier_deinit(struct store_copier *store_copier);

void store_copier_start_copy(struct store_copier *store_copier, struct binaries *binaries,
                             const struct module *module);

static inline void store_copier_touch(struct store_copier *store_copier, struct binaries *binaries,
                                      const struct module *module)
{
    if (module->index >= store_copier->jobs.count || !store_copier->jobs.items[module->index])
        store_copier_start_copy(store_copier, binaries, module);
}

/* Forgets which modules were touched, so that they may be destroyed. False if it is still busy. */
bool store_copier_forget(struct store_copier *store_copier);

/* Waits for the copies begun so far. Any thread may call it. */
void store_copier_wait(const struct store_copier *store_copier);

/* Waits for the copies. The error is about the first that could not be made. */
MUST_CHECK struct error *store_copier_finish(struct store_copier *store_copier);
