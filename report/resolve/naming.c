#include "report/resolve/naming.h"

#include <inttypes.h>

#include "format/base/path.h"
#include "format/base/text.h"
#include "report/resolve/advice.h"
#include "report/resolve/split_parts.h"
#include "symbol/elf/demangle.h"

static void run_symbolizer(struct job *job)
{
    struct module_sites *module_sites = CONTAINER_OF(job, struct module_sites, name_job);
    pthread_mutex_lock(&module_sites->symbolizer_lock);
    symbolizer_run(module_sites->symbolizer, &module_sites->batch);
    pthread_mutex_unlock(&module_sites->symbolizer_lock);
}

static void submit(struct sites *sites, struct module_sites *module_sites)
{
    for (uint32_t i = 0; i < module_sites->located.count; i++) {
        struct symbol_query query = {.tag = i};
        if (!module_sites->located.items[i]->frames &&
            elf_file_address_of(module_sites->rules.code.binary,
                                module_sites->located.items[i]->file_offset, &query.elf_address))
            VEC_PUSH(&module_sites->batch.queries, query);
    }
    module_sites->name_job.run = run_symbolizer;
    if (module_sites->batch.queries.count)
        pool_submit(sites->pool, &module_sites->name_job);
}

static void count_unnamed(struct profile *profile, struct site *site)
{
    profile->quality.figures[QUALITY_UNNAMED] += site->leaf_samples;
    profile->modules.items[site->module_sites->profile_module].unnamed_samples +=
        site->leaf_samples;
    site->leaf_samples = 0;
}

static void keep_answers(struct sites *sites, struct module_sites *module_sites)
{
    if (sites->has_scripts && module_sites->batch.queries.count && !module_sites->has_roles) {
        interpreter_roles_init(&module_sites->roles, module_sites->module);
        module_sites->has_roles = true;
    }
    /* The files of that release keep the names that it gave. */
    const bool has_bare_builtins =
        strcmp(profile_text(sites->profile, sites->profile->origin.sprof_version), "0.1.0") == 0;
    VEC_FOR (query, &module_sites->batch.queries) {
        struct source_frame *answer = &module_sites->batch.frames.items[query->first_frame];
        struct named_frame *frames =
            arena_alloc(&sites->arena, query->frame_count * sizeof *frames);
        name_builtin(&module_sites->roles, query->elf_address, has_bare_builtins, answer);
        for (size_t i = 0; i < query->frame_count; i++)
            frames[i] = (struct named_frame){
                answer[i], role_of(&module_sites->roles, query->elf_address, &answer[i], i > 0)};
        module_sites->located.items[query->tag]->frames = frames;
        module_sites->located.items[query->tag]->frame_count = query->frame_count;
    }
    symbol_batch_deinit(&module_sites->batch);
}

/* Names are long and repeat a great deal, so they are looked up by their address first. */
static uint32_t string_at(struct profile *profile, struct idmap *known, const char *text)
{
    if (!text || !text[0])
        return 0;
    uint32_t string = (uint32_t)idmap_get(known, (uintptr_t)text);
    if (!string) {
        string = profile_string(profile, text);
        idmap_put(known, (uintptr_t)text, string);
    }
    return string;
}

static void name_by_answer(struct profile *profile, struct idmap *strings, struct site *site)
{
    AUTO_VEC VEC(struct profile_frame) frames = {0};
    for (size_t i = 0; i < site->frame_count; i++) {
        const struct source_frame *frame = &site->frames[i].source;
        const struct source_declaration *declared = &frame->declaration;
        const struct profile_function function = {
            .name = string_at(profile, strings, frame->name),
            .system_name = string_at(profile, strings, frame->system_name),
            .file = string_at(profile, strings, frame->file),
            .start_line = frame->start_line,
            .module = site->module_sites->profile_module,
            .kind = frame->unnamed ? FUNCTION_UNNAMED : FUNCTION_NATIVE,
            .role = site->frames[i].role,
            .declaration = {declared->linkage, string_at(profile, strings, declared->file),
                            declared->line, declared->column,
                            string_at(profile, strings, declared->variant)},
        };
        VEC_PUSH(&frames, {profile_function(profile, &function), frame->line});
    }
    profile_set_frames(profile, site->location, frames.items, frames.count);
    if (site->frames[0].source.unnamed)
        count_unnamed(profile, site);
}

static void set_name(struct profile *profile, const struct site *site, const char *name,
                     enum function_kind kind)
{
    /* Code from a JIT is a script's own if the interpreter calls it. */
    const struct module *module = site->module_sites->module;
    const struct profile_function function = {
        .name = profile_string(profile, name),
        .module = site->module_sites->profile_module,
        .kind = kind,
        .role = !module || module->kind != MODULE_ANONYMOUS               ? ROLE_NONE
                : site->code.is_trampoline || is_runtime_trampoline(name) ? ROLE_PLUMBING
                                                                          : ROLE_HELPER};
    const struct profile_frame frame = {.function = profile_function(profile, &function)};
    profile_set_frames(profile, site->location, &frame, 1);
}

static void name_by_offset(struct profile *profile, struct site *site)
{
    const struct module *module = site->module_sites->module;
    AUTO_FREE char *name =
        module->kind == MODULE_ANONYMOUS
            ? xstrdup(module->path)
            : xasprintf("%s+0x%" PRIx64, path_base(module->path), site->file_offset);
    set_name(profile, site, name, FUNCTION_UNNAMED);
    count_unnamed(profile, site);
}

static void name_without_binary(struct sites *sites, struct site *site)
{
    const struct module *module = site->module_sites->module;
    uint32_t symbol = site->jit_symbol;
    if (!symbol && module->kind == MODULE_ANONYMOUS) /* the name may have come after the samples */
        symbol = jit_table_find(sites->jit, module->pid, site->file_offset, 0);
    if (symbol)
        set_name(sites->profile, site, sites->jit->symbols.items[symbol - 1].name, FUNCTION_JIT);
    else
        name_by_offset(sites->profile, site);
}

static void leave_profile(struct module_sites *module_sites)
{
    VEC_FOR (site, &module_sites->located) {
        (*site)->location = 0;
        (*site)->leaf_samples = 0;
    }
    module_sites->located.count = module_sites->profile_module = 0;
}

static void finish_module(struct sites *sites, struct module_sites *module_sites,
                          struct idmap *calls_of_parts)
{
    CLEANUP(idmap_deinit) struct idmap strings = {0};
    keep_answers(sites, module_sites);
    VEC_FOR (site, &module_sites->located) {
        if ((*site)->frames)
            name_by_answer(sites->profile, &strings, *site);
        else
            name_without_binary(sites, *site);
    }
    split_parts_find_calls(module_sites, calls_of_parts);
    advise_on_module(sites->profile, module_sites);
    leave_profile(module_sites);
}

static void name_kernel(struct profile *profile, struct module_sites *kernel,
                        const struct symtab *symbols, struct idmap *calls_of_parts)
{
    CLEANUP(idmap_deinit) struct idmap parts = {0};
    AUTO_BUF struct buf name = {0};
    VEC_FOR (site, &kernel->located) {
        const struct symbol *symbol = symtab_find(symbols, (*site)->file_offset);
        name.size = 0;
        demangle(symbol ? symbol->name : KERNEL_MODULE, &name);
        set_name(profile, *site, buf_text(&name), FUNCTION_KERNEL);
        if (!symbol)
            count_unnamed(profile, *site);
        else if (is_split_part(symbol->name) && !strstr(symbol->name, ".cold"))
            idmap_put(&parts, (*site)->location, true);
    }
    split_parts_find_kernel_calls(profile, &parts, calls_of_parts);
    leave_profile(kernel);
}

void name_sites(struct sites *sites, struct live_threads *threads,
                const struct symtab *kernel_symbols)
{
    CLEANUP(idmap_deinit) struct idmap calls_of_parts = {0};
    VEC_FOR (module_sites, &sites->by_module)
        if (*module_sites && (*module_sites)->has_binary)
            submit(sites, *module_sites);
    name_kernel(sites->profile, &sites->kernel, kernel_symbols, &calls_of_parts);
    pool_wait(sites->pool);
    VEC_FOR (module_sites, &sites->by_module)
        if (*module_sites && (*module_sites)->profile_module)
            finish_module(sites, *module_sites, &calls_of_parts);
    split_parts_join(sites->profile, threads, &calls_of_parts);
}
