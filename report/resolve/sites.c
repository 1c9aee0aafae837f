#include "report/resolve/sites.h"

#include "symbol/elf/demangle.h"

static void prepare_symbolizer(struct job *job)
{
    struct module_sites *module_sites = CONTAINER_OF(job, struct module_sites, prepare_job);
    pthread_mutex_lock(&module_sites->symbolizer_lock);
    symbolizer_prepare(module_sites->symbolizer);
    VEC_FOR (symbol, &module_symbols(module_sites->module)->symbols)
        module_sites->has_split_parts =
            module_sites->has_split_parts || is_split_part(symbol->name);
    pthread_mutex_unlock(&module_sites->symbolizer_lock);
}

uint32_t sites_profile_module(struct sites *sites, struct module_sites *module_sites)
{
    const struct module *module = module_sites->module;
    if (module_sites->profile_module)
        return module_sites->profile_module;
    if (!module)
        return module_sites->profile_module = profile_module(sites->profile, KERNEL_MODULE, NULL);
    module_sites->profile_module =
        profile_module(sites->profile, module->path, build_id_hex(&module->identity.build_id).text);
    struct profile_module *listed = &sites->profile->modules.items[module_sites->profile_module];
    listed->load_address = module_sites->load_address;
    listed->file_size = module->identity.size;
    listed->file_mtime = module->identity.mtime;
    listed->archive_offset = module->identity.archive_offset;
    listed->digests = module->identity.digests;
    return module_sites->profile_module;
}

static struct module_sites *create_module_sites(struct sites *sites, const struct mapping *mapping)
{
    struct module *module = mapping->module;
    struct module_sites *module_sites = ARENA_NEW(&sites->arena, struct module_sites);
    module_sites->module = module;
    module_sites->load_address = mapping->start - mapping->file_offset;
    sites_profile_module(sites, module_sites);
    module_sites->has_binary = module_binary(module) != NULL;
    if (module_sites->has_binary) {
        module_rules_init(&module_sites->rules, module, sites->arch, &sites->arena);
        pthread_mutex_init(&module_sites->symbolizer_lock, NULL);
        module_sites->symbolizer = symbolizer_create(module, sites->with_lines);
        module_sites->prepare_job.run = prepare_symbolizer;
        pool_submit(sites->pool, &module_sites->prepare_job);
    }
    return module_sites;
}

static void module_sites_deinit(struct module_sites *module_sites)
{
    if (module_sites->has_binary) {
        module_rules_deinit(&module_sites->rules);
        symbolizer_destroy(module_sites->symbolizer);
        pthread_mutex_destroy(&module_sites->symbolizer_lock);
    }
    symbol_batch_deinit(&module_sites->batch);
    idmap_deinit(&module_sites->by_offset);
    VEC_FREE(&module_sites->located);
    interpreter_roles_deinit(&module_sites->roles);
}

static struct site *create_site(struct sites *sites, struct module_sites *module_sites,
                                uint64_t key, uint64_t file_offset)
{
    struct site *site = ARENA_NEW(&sites->arena, struct site);
    site->module_sites = module_sites;
    site->number = sites->site_count++;
    site->file_offset = file_offset;
    idmap_put_pointer(&module_sites->by_offset, key, site);
    return site;
}

static void describe(struct site *site, enum address_kind kind)
{
    struct module_sites *module_sites = site->module_sites;
    uint64_t elf_address;
    const unsigned back = kind == ADDRESS_RETURN;
    if (module_sites->has_binary && elf_file_address_of(module_sites->rules.code.binary,
                                                        site->file_offset - back, &elf_address)) {
        module_rules_describe(&module_sites->rules, elf_address + back, kind, &site->code);
    } else {
        site->code.follows_call = back;
        site->code.keeps_frame_pointer = true;
        site->code.is_anonymous = module_sites->module->kind == MODULE_ANONYMOUS;
        /* A binary that begins with code is first mapped whole as code, with the room for its data.
         */
        site->code.never_returned_to = module_sites->has_binary;
    }
    site->file_offset -= site->code.follows_call;
}

/* A forked process has its parent's code, and may add its own. */
static uint32_t find_jit_symbol(const struct sites *sites, const struct module *module,
                                uint64_t address)
{
    const uint32_t own = jit_table_find(sites->jit, sites->pid, address, sites->time);
    return own || module->pid == sites->pid
               ? own
               : jit_table_find(sites->jit, module->pid, address, sites->time);
}

static struct site *look_up(struct sites *sites, uint64_t address, enum address_kind kind)
{
    const struct mapping *mapping =
        maps_find(&sites->space->maps, address - (kind == ADDRESS_RETURN));
    if (!mapping)
        return NULL;
    VEC_EXTEND_TO(&sites->by_module, mapping->module->index + 1);
    struct module_sites **module_sites = &sites->by_module.items[mapping->module->index];
    if (!*module_sites)
        *module_sites = create_module_sites(sites, mapping);

    const uint64_t file_offset = mapping_file_offset(mapping, address);
    /* An address may hold one function now and another later, so a JIT's sites are its symbols. */
    const uint32_t jit_symbol =
        mapping->module->kind == MODULE_ANONYMOUS
            ? find_jit_symbol(sites, mapping->module, address - (kind == ADDRESS_RETURN))
            : 0;
    const uint64_t key = jit_symbol ? ~(uint64_t)jit_symbol : file_offset << 1 | kind;
    struct site *site = idmap_get_pointer(&(*module_sites)->by_offset, key);
    if (!site) {
        site = create_site(sites, *module_sites, key, file_offset);
        describe(site, kind);
        site->jit_symbol = jit_symbol;
        site->code.is_unlisted = site->code.is_anonymous && !jit_symbol;
        site->code.is_trampoline =
            jit_symbol && is_runtime_trampoline(sites->jit->symbols.items[jit_symbol - 1].name);
    }
    return site;
}

static const struct code_site *find(struct code_map *map, uint64_t address, enum address_kind kind)
{
    struct sites *sites = CONTAINER_OF(map, struct sites, code_map);
    const uint64_t state = sites->space->generation << 1 | kind;
    struct recent_site *recent =
        &sites->recent[(address ^ state << 20) * 0x9e3779b97f4a7c15U >> (64 - RECENT_SITE_BITS)];
    if (recent->address == address && recent->state == state)
        return &recent->site->code;
    struct site *site = look_up(sites, address, kind);
    if (site && site->module_sites->has_binary)
        *recent = (struct recent_site){address, state, site};
    return site ? &site->code : NULL;
}

struct site *sites_kernel_site(struct sites *sites, uint64_t address)
{
    struct site *site = idmap_get_pointer(&sites->kernel.by_offset, address);
    return site ? site : create_site(sites, &sites->kernel, address, address);
}

/* Where the site is named. 0 if it has no binary. */
static uint64_t elf_address_of(const struct site *site)
{
    uint64_t elf_address;
    return site->module_sites->has_binary &&
                   elf_file_address_of(site->module_sites->rules.code.binary, site->file_offset,
                                       &elf_address)
               ? elf_address
               : 0;
}

bool site_is_entry(const struct site *site)
{
    const uint64_t elf_address = elf_address_of(site);
    return elf_address && module_rules_is_entry(&site->module_sites->rules, elf_address);
}

struct site_function site_function(struct site *site)
{
    const uint64_t elf_address = site->has_function ? 0 : elf_address_of(site);
    const struct symbol *range =
        elf_address ? symtab_find(module_unwind_ranges(site->module_sites->module), elf_address)
                    : NULL;
    if (range) {
        struct code_site entry = {0};
        module_rules_describe(&site->module_sites->rules, range->start, ADDRESS_EXACT, &entry);
        site->function = (struct site_function){
            site->file_offset - (elf_address - range->start),
            entry.rule &&
                entry.rule->cfa.offset > site->module_sites->rules.code.arch->call_push_size};
    }
    site->has_function = true;
    return site->function;
}

static struct frame_size frame_size(struct code_map *map __attribute__((unused)),
                                    const struct code_site *code)
{
    struct site *site = site_of(code);
    const uint64_t elf_address = site->has_frame_size ? 0 : elf_address_of(site);
    if (elf_address)
        site->frame_size = module_rules_frame_size(
            &site->module_sites->rules, elf_address + site->code.follows_call, elf_address);
    site->has_frame_size = true;
    return site->frame_size;
}

static enum likelihood judge_call(const struct site *caller, const struct site *callee)
{
    struct module_rules *rules = &caller->module_sites->rules;
    const uint64_t from = elf_address_of(caller), to = elf_address_of(callee);
    if (!from)
        return POSSIBLE;
    const uint64_t returns_to = from + caller->code.follows_call;
    const char *stub = to ? module_rules_stub_called(rules, returns_to) : NULL;
    if (stub && stub_is_for(stub, callee->module_sites->module, to))
        return CERTAIN;
    return module_rules_calls(rules, returns_to,
                              callee->module_sites == caller->module_sites ? to : 0);
}

static enum likelihood calls(struct code_map *map, const struct code_site *caller_code,
                             const struct code_site *callee_code)
{
    struct sites *sites = CONTAINER_OF(map, struct sites, code_map);
    const struct site *caller = site_of(caller_code), *callee = site_of(callee_code);
    const uint64_t key = idmap_pair(caller->number, callee->number);
    const uintptr_t known = idmap_get(&sites->call_verdicts, key);
    if (known)
        return (enum likelihood)(known - 1);
    const enum likelihood verdict = judge_call(caller, callee);
    idmap_put(&sites->call_verdicts, key, verdict + 1);
    return verdict;
}

static void list_calls_to(struct code_map *map, const struct code_site *code, call_site_vec *found)
{
    struct sites *sites = CONTAINER_OF(map, struct sites, code_map);
    const struct site *site = site_of(code);
    const struct callee callee = {site->number, site->module_sites->module, elf_address_of(site)};
    if (callee.elf_address)
        callers_list(&sites->callers, sites->arch, &sites->space->maps, callee, found);
}

/* A jitdump is buffered, and lacks the newest trampolines. But no other such code calls the loop.
 */
static void notice_call(const struct code_site *caller_code, const struct code_site *callee_code)
{
    struct site *caller = site_of(caller_code), *callee = site_of(callee_code);
    struct module_sites *called = callee->module_sites;
    if (caller->jit_symbol || caller->module_sites->module->kind != MODULE_ANONYMOUS)
        return;
    if (!called->has_sought_loop)
        called->loop = loop_behind_trampolines(called->rules.code.binary);
    called->has_sought_loop = true;
    caller->code.is_trampoline |=
        called->loop && site_function(callee).file_offset ==
                            callee->file_offset - (elf_address_of(callee) - called->loop);
}

void sites_init(struct sites *sites, struct profile *profile, const struct jit_table *jit,
                const struct arch *arch, bool with_lines)
{
    enum {
        MAX_HELPERS = 15
    };
    const size_t helpers = usable_cpu_count() - 1;
    *sites = (struct sites){.code_map = {find, frame_size, calls, list_calls_to, notice_call},
                            .arch = arch,
                            .profile = profile,
                            .jit = jit,
                            .with_lines = with_lines,
                            .recent = NEW_ARRAY(struct recent_site, 1 << RECENT_SITE_BITS),
                            .pool = pool_create(MIN(helpers, (size_t)MAX_HELPERS))};
}

void sites_deinit(struct sites *sites)
{
    pool_destroy(sites->pool);
    VEC_FOR (module_sites, &sites->by_module)
        if (*module_sites)
            module_sites_deinit(*module_sites);
    module_sites_deinit(&sites->kernel);
    VEC_FREE(&sites->by_module);
    idmap_deinit(&sites->call_verdicts);
    caller_index_deinit(&sites->callers);
    free(sites->recent);
    arena_deinit(&sites->arena);
}
