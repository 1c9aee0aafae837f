#include "record/stream/store_copier.h"

#include "format/base/file.h"
#include "symbol/find/debug_copies.h"
#include "symbol/find/store.h"

struct copy_job {
    struct job job;
    const struct module *module;
    int fd;
    uint64_t *allowance;
    struct error *error;
};

static void copy(struct job *job)
{
    struct copy_job *copying = CONTAINER_OF(job, struct copy_job, job);
    const struct module *module = copying->module;
    copying->error = store_add(copying->fd, &module->identity, module->path, copying->allowance);
    struct elf_file *binary = elf_file_reopen(copying->fd, module->identity.archive_offset);
    if (binary && !copying->error)
        keep_debug_file(&(struct stripped_binary){binary, module->path, &module->identity},
                        copying->allowance);
    elf_file_destroy(binary);
    fd_close(&copying->fd);
}

void store_copier_start_copy(struct store_copier *store_copier, struct binaries *binaries,
                             const struct module *module)
{
    struct copy_job *copying = NEW(struct copy_job);
    *copying = (struct copy_job){
        .job.run = copy,
        .module = module,
        .allowance = &store_copier->allowance,
        .fd = module->kind == MODULE_FILE ? binaries_take_file(binaries, &module->identity) : -1};
    VEC_EXTEND_TO(&store_copier->jobs, module->index + 1);
    store_copier->jobs.items[module->index] = copying;
    if (copying->fd >= 0)
        pool_submit(store_copier->pool, &copying->job);
}

static void drop_jobs(struct store_copier *store_copier)
{
    VEC_FOR (copying, &store_copier->jobs) {
        if (!*copying)
            continue;
        fd_close(&(*copying)->fd);
        store_copier->problem = error_first(
            store_copier->problem,
            error_context((*copying)->error, "no copy of %s was kept, so report before it changes",
                          (*copying)->module->path));
        free(*copying);
    }
    VEC_FREE(&store_copier->jobs);
}

bool store_copier_forget(struct store_copier *store_copier)
{
    const bool is_idle = pool_is_idle(store_copier->pool);
    if (is_idle)
        drop_jobs(store_copier);
    return is_idle;
}

void store_copier_wait(const struct store_copier *store_copier)
{
    pool_wait_in_order(store_copier->pool);
}

struct error *store_copier_finish(struct store_copier *store_copier)
{
    store_copier_wait(store_copier);
    drop_jobs(store_copier);
    return TAKE(store_copier->problem);
}

void store_copier_init(struct store_copier *store_copier)
{
    *store_copier = (struct store_copier){.pool = pool_create(1)};
}

void store_copier_deinit(struct store_copier *store_copier)
{
    pool_destroy(store_copier->pool);
    drop_jobs(store_copier);
    error_destroy(store_copier->problem);
}
