#include "record/keeper.h"

#include "format/base/file.h"
#include "symbol/store.h"

struct keep_job {
    struct job job;
    const struct module *module;
    int fd;
    struct error *error;
};

static void copy(struct job *job)
{
    struct keep_job *keep = CONTAINER_OF(job, struct keep_job, job);
    keep->error = store_add(keep->fd, &keep->module->identity, keep->module->path);
    fd_close(&keep->fd);
}

void keeper_start_copy(struct keeper *keeper, struct binaries *binaries,
                       const struct module *module)
{
    struct keep_job *keep = NEW(struct keep_job);
    *keep = (struct keep_job){
        .job.run = copy,
        .module = module,
        .fd = module->kind == MODULE_FILE ? binaries_take_file(binaries, &module->identity) : -1};
    VEC_EXTEND_TO(&keeper->jobs, module->index + 1);
    keeper->jobs.items[module->index] = keep;
    if (keep->fd < 0)
        return;
    if (!keeper->pool)
        keeper->pool = pool_create(1);
    pool_submit(keeper->pool, &keep->job);
}

struct error *keeper_finish(struct keeper *keeper)
{
    if (keeper->pool)
        pool_wait(keeper->pool);
    VEC_FOR (keep, &keeper->jobs)
        if (*keep && (*keep)->error)
            return error_context(TAKE((*keep)->error),
                                 "no copy of %s was kept, so report before it changes",
                                 (*keep)->module->path);
    return NULL;
}

void keeper_deinit(struct keeper *keeper)
{
    pool_destroy(keeper->pool);
    VEC_FOR (keep, &keeper->jobs) {
        if (*keep) {
            fd_close(&(*keep)->fd);
            error_destroy((*keep)->error);
        }
        free(*keep);
    }
    VEC_FREE(&keeper->jobs);
}
