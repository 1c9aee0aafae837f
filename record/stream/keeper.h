/* Has the binaries that samples touch copied into the store, on a thread of its own. */
#pragma once

#include "format/base/pool.h"
#include "record/proc/binaries.h"
#include "symbol/module/module.h"

struct keeper {
    struct pool *pool;
    uint64_t allowance;          /* in the store, for one job at a time */
    struct error *problem;       /* the first, of jobs that have been forgotten */
    VEC(struct keep_job *) jobs; /* by the module's index; NULL until it is touched */
};

void keeper_init(struct keeper *keeper);
void keeper_deinit(struct keeper *keeper);

void keeper_start_copy(struct keeper *keeper, struct binaries *binaries,
                       const struct module *module);

static inline void keeper_touch(struct keeper *keeper, struct binaries *binaries,
                                const struct module *module)
{
    if (module->index >= keeper->jobs.count || !keeper->jobs.items[module->index])
        keeper_start_copy(keeper, binaries, module);
}

/* Forgets which modules were touched, so that they may be destroyed. False if it is still busy. */
bool keeper_forget(struct keeper *keeper);

/* Waits for the copies begun so far. Any thread may call it. */
void keeper_wait(const struct keeper *keeper);

/* Waits for the copies. The error is about the first that could not be made. */
MUST_CHECK struct error *keeper_finish(struct keeper *keeper);
