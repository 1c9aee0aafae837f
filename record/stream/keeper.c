#include "record/stream/keeper.h"

#include "format/base/file.h"
#include "symbol/find/store.h"

struct keep_job {
    struct job job;
    const struct module *module;
    int fd;
    uint64_t *allowance;
    struct error *error;
};

static void copy(struct job *job)
{
    struct keep_job *keep = CONTAINER_OF(job, struct keep_job, job);
    keep->error = store_add(keep->fd, &keep->module->identity, keep->module->path, keep->allowance);
    fd_close(&keep->fd);
}

void keeper_start_copy(struct keeper *keeper, struct binaries *binaries,
                       const struct module *module)
{
    struct keep_job *keep = NEW(struct keep_job);
    *keep = (struct keep_job){
        .job.run = copy,
        .module = module,
        .allowance = &keeper->allowance,
        .fd = module->kind == MODULE_FILE ? binaries_take_file(binaries, &module->identity) : -1};
    VEC_EXTEND_TO(&keeper->jobs, module->index + 1);
    keeper->jobs.items[module->index] = keep;
    if (keep->fd >= 0)
        pool_submit(keeper->pool, &keep->job);
}

static void drop_jobs(struct keeper *keeper)
{
    VEC_FOR (keep, &keeper->jobs) {
        if (!*keep)
            continue;
        fd_close(&(*keep)->fd);
        keeper->problem = error_first(
            keeper->problem,
            error_context((*keep)->error, "no copy of %s was kept, so report before it changes",
                          (*keep)->module->path));
        free(*keep);
    }
    VEC_FREE(&keeper->jobs);
}

bool keeper_forget(struct keeper *keeper)
{
    const bool is_idle = pool_is_idle(keeper->pool);
    if (is_idle)
        drop_jobs(keeper);
    return is_idle;
}

void keeper_wait(const struct keeper *keeper)
{
    pool_wait_in_order(keeper->pool);
}

struct error *keeper_finish(struct keeper *keeper)
{
    keeper_wait(keeper);
    drop_jobs(keeper);
    return TAKE(keeper->problem);
}

void keeper_init(struct keeper *keeper)
{
    *keeper = (struct keeper){.pool = pool_create(1)};
}

void keeper_deinit(struct keeper *keeper)
{
    pool_destroy(keeper->pool);
    drop_jobs(keeper);
    error_destroy(keeper->problem);
}
