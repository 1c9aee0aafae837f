#include "report/naming.h"

#include <inttypes.h>

#include "format/base/text.h"
#include "report/advice.h"
#include "report/script/roles.h"
#include "symbol/demangle.h"

static void run_symbolizer(struct job *job)
{
    struct module_sites *home = CONTAINER_OF(job, struct module_sites, name_job);
    pthread_mutex_lock(&home->symbolizer_lock);
    symbolizer_run(home->symbolizer, &home->batch);
    pthread_mutex_unlock(&home->symbolizer_lock);
}

static void submit(struct sites *sites, struct module_sites *home)
{
    for (uint32_t i = 0; i < home->unnamed_yet.count; i++) {
        struct symbol_query query = {.tag = i};
        if (elf_file_address_of(home->rules.binary, home->unnamed_yet.items[i]->file_offset,
                                &query.elf_address))
            VEC_PUSH(&home->batch.queries, query);
    }
    home->name_job.run = run_symbolizer;
    pool_submit(sites->pool, &home->name_job);
}

static void count_unnamed(struct profile *profile, struct site *site)
{
    profile->quality.figures[QUALITY_UNNAMED] += site->leaf_samples;
    profile->modules.items[site->home->profile_module].unnamed_samples += site->leaf_samples;
    site->leaf_samples = 0;
}

static struct profile_frame intern_frame(struct profile *profile, uint32_t module,
                                         const struct source_frame *frame, enum function_role role)
{
    const struct profile_function function = {
        .name = profile_string(profile, frame->name),
        .system_name = profile_string(profile, frame->system_name),
        .file = profile_string(profile, frame->file),
        .start_line = frame->start_line,
        .module = module,
        .kind = frame->unnamed ? FUNCTION_UNNAMED : FUNCTION_NATIVE,
        .role = role,
    };
    return (struct profile_frame){profile_function(profile, &function), frame->line};
}

static void adopt_answers(struct sites *sites, struct module_sites *home)
{
    struct profile *profile = sites->profile;
    CLEANUP(interpreter_roles_deinit) struct interpreter_roles roles = {0};
    if (sites->has_scripts && home->batch.queries.count)
        interpreter_roles_init(&roles, home->module);
    AUTO_VEC VEC(struct profile_frame) frames = {0};
    VEC_FOR (query, &home->batch.queries) {
        struct site *site = home->unnamed_yet.items[query->tag];
        struct source_frame *answer = &home->batch.frames.items[query->first_frame];
        name_builtin(&roles, query->elf_address, answer);
        frames.count = 0;
        for (size_t i = 0; i < query->frame_count; i++)
            VEC_PUSH(&frames, intern_frame(profile, home->profile_module, &answer[i],
                                           role_of(&roles, query->elf_address, &answer[i], i > 0)));
        profile_set_frames(profile, site->location, frames.items, frames.count);
        if (answer[0].unnamed)
            count_unnamed(profile, site);
    }
    symbol_batch_deinit(&home->batch);
}

static void set_name(struct profile *profile, const struct site *site, const char *name,
                     enum function_kind kind)
{
    /* Code from a JIT is a script's own if the interpreter calls it. */
    const struct module *module = site->home->module;
    const struct profile_function function = {
        .name = profile_string(profile, name),
        .module = site->home->profile_module,
        .kind = kind,
        .role = module && module->kind == MODULE_ANONYMOUS ? ROLE_HELPER : ROLE_NONE};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    profile_set_frames(profile, site->location, &frame, 1);
}

static void name_by_offset(struct profile *profile, struct site *site)
{
    const struct module *module = site->home->module;
    AUTO_FREE char *name =
        module->kind == MODULE_ANONYMOUS
            ? xstrdup(module->path)
            : xasprintf("%s+0x%" PRIx64, path_base(module->path), site->file_offset);
    set_name(profile, site, name, FUNCTION_UNNAMED);
    count_unnamed(profile, site);
}

static void name_without_binary(struct sites *sites, struct site *site)
{
    const struct module *module = site->home->module;
    uint32_t symbol = site->jit_symbol;
    if (!symbol && module->kind == MODULE_ANONYMOUS) /* the name may have come after the samples */
        symbol = jit_table_find(&sites->jit, module->pid, site->file_offset, 0);
    if (symbol)
        set_name(sites->profile, site, sites->jit.symbols.items[symbol - 1].name, FUNCTION_JIT);
    else
        name_by_offset(sites->profile, site);
}

static void finish_module(struct sites *sites, struct module_sites *home)
{
    struct profile *profile = sites->profile;
    adopt_answers(sites, home);
    VEC_FOR (site, &home->unnamed_yet)
        if (!profile->locations.items[(*site)->location].frame_count)
            name_without_binary(sites, *site);
    home->unnamed_yet.count = 0;
    advise_on_module(profile, home);
}

static void name_kernel(struct profile *profile, struct module_sites *kernel,
                        const struct symtab *symbols)
{
    AUTO_BUF struct buf name = {0};
    VEC_FOR (site, &kernel->unnamed_yet) {
        const struct symbol *symbol = symtab_find(symbols, (*site)->file_offset);
        name.size = 0;
        demangle(symbol ? symbol->name : KERNEL_MODULE, &name);
        set_name(profile, *site, buf_text(&name), FUNCTION_KERNEL);
        if (!symbol)
            count_unnamed(profile, *site);
    }
    kernel->unnamed_yet.count = 0;
}

void name_sites(struct sites *sites, const struct symtab *kernel_symbols)
{
    VEC_FOR (home, &sites->by_module)
        if (*home && (*home)->has_binary)
            submit(sites, *home);
    name_kernel(sites->profile, &sites->kernel, kernel_symbols);
    pool_wait(sites->pool);
    VEC_FOR (home, &sites->by_module)
        if (*home)
            finish_module(sites, *home);
}
