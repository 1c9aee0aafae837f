#include "report/resolve/rules/callers.h"

#include "symbol/elf/plt.h"
#include "symbol/runtime/runtime.h"

#define MAX_TAIL_CALLS_IN_A_ROW 3
#define MAX_ENTRANCES 64

/* The functions and stubs of one module that end up in the callee without a call. */
typedef VEC(struct symbol) entrance_vec;

/* In file offsets. */
struct module_calls {
    call_site_vec calls;
};

struct callee_facts {
    entrance_vec entrances; /* in its own module */
    struct idmap by_module;
};

void caller_index_deinit(struct caller_index *index)
{
    IDMAP_FOR (entry, &index->by_callee) {
        struct callee_facts *facts = entry->pointer;
        IDMAP_FOR (inner, &facts->by_module) {
            struct module_calls *found = inner->pointer;
            VEC_FREE(&found->calls);
            free(found);
        }
        idmap_deinit(&facts->by_module);
        VEC_FREE(&facts->entrances);
        free(facts);
    }
    idmap_deinit(&index->by_callee);
}

static bool is_name_of_stub(const char *name, const char *stub)
{
    const size_t length = strcspn(stub, "@");
    return name && strncmp(name, stub, length) == 0 && (!name[length] || name[length] == '@');
}

bool stub_is_for(const char *stub, struct module *module, uint64_t elf_address)
{
    const struct symtab *symbols = module_symbols(module);
    const struct symbol *function = symtab_find(symbols, elf_address);
    size_t count = 0;
    const struct symbol_alias *aliases =
        function ? symtab_aliases(symbols, function, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (is_name_of_stub(aliases[i].name, stub))
            return true;
    return function && is_name_of_stub(function->name, stub);
}

static bool is_among(const entrance_vec *entrances, size_t first, size_t end, uint64_t address)
{
    for (size_t i = first; i < end; i++)
        if (address >= entrances->items[i].start && address < entrances->items[i].end)
            return true;
    return false;
}

/* Empty if nothing tells. A stripped program may still have its runtime's table. */
static struct symbol function_at(struct module *module, uint64_t elf_address)
{
    const struct symbol *function = module_function_at(module, elf_address);
    const struct runtime *owner = function ? NULL : runtime_owning_frames(module);
    struct runtime_frame frame;
    if (owner && owner->frame_at(module, elf_address, &frame))
        return (struct symbol){.start = frame.function, .end = frame.function_end};
    return function ? *function : (struct symbol){0};
}

struct call_search {
    const struct arch *arch;
    struct module *module;
    entrance_vec *entrances;
    size_t first, end; /* of those that are looked for in this pass */
    call_site_vec *calls;
};

static void search_section(const struct call_search *search, const struct elf_section *section)
{
    struct instruction each;
    for (size_t offset = 0; search->arch->decode(cursor_at(section->data, offset), &each);
         offset += each.length) {
        const uint64_t from = section->header.sh_addr + offset, next = from + each.length;
        const bool jumps = each.effect == EFFECT_JUMP || each.effect == EFFECT_BRANCH;
        if ((!jumps && each.effect != EFFECT_CALL) ||
            !is_among(search->entrances, search->first, search->end, next + (uint64_t)each.amount))
            continue;
        const struct symbol function = function_at(search->module, from);
        const uint64_t to_file_offset = section->header.sh_offset - section->header.sh_addr;
        if (!jumps)
            VEC_PUSH(search->calls, {next + to_file_offset,
                                     (function.end ? function.start : from) + to_file_offset});
        else if (function.end && search->entrances->count < MAX_ENTRANCES &&
                 !is_among(search->entrances, 0, search->entrances->count, from))
            VEC_PUSH(search->entrances, function);
    }
}

/* Finds the calls to the entrances from `first` on, and to those that jump to them. */
static void search_module(struct call_search search)
{
    for (int pass = 0; pass <= MAX_TAIL_CALLS_IN_A_ROW && search.first < search.entrances->count;
         pass++, search.first = search.end) {
        search.end = search.entrances->count;
        VEC_FOR (section, &module_binary(search.module)->sections)
            if (section->header.sh_flags & SHF_EXECINSTR)
                search_section(&search, section);
    }
}

/* Uses no table of `module`, since most modules have no such stub. */
static void add_stubs(struct module *module, struct module *callee, const entrance_vec *functions,
                      entrance_vec *found)
{
    const struct symtab none = {0};
    CLEANUP(symtab_deinit) struct symtab stubs = {0};
    plt_list_stubs(module_binary(module), &none, &none, &stubs.names, &stubs);
    symtab_finish(&stubs);
    const size_t function_count = functions->count;
    VEC_FOR (stub, &stubs.symbols)
        for (size_t i = 0; i < function_count; i++)
            if (stub_is_for(stub->name, callee, functions->items[i].start)) {
                VEC_PUSH(found, {.start = stub->start, .end = stub->start + 1});
                break;
            }
}

static struct callee_facts *facts_of(struct caller_index *index, const struct arch *arch,
                                     struct callee callee)
{
    struct callee_facts *facts = idmap_get_pointer(&index->by_callee, callee.key);
    if (facts)
        return facts;
    facts = NEW(struct callee_facts);
    struct module_calls *own = NEW(struct module_calls);
    idmap_put_pointer(&index->by_callee, callee.key, facts);
    idmap_put_pointer(&facts->by_module, callee.module->index, own);
    const struct symbol function = function_at(callee.module, callee.elf_address);
    if (!function.end)
        return facts;
    VEC_PUSH(&facts->entrances, function);
    struct call_search search = {.arch = arch,
                                 .module = callee.module,
                                 .entrances = &facts->entrances,
                                 .calls = &own->calls};
    search_module(search);
    search.first = facts->entrances.count;
    add_stubs(callee.module, callee.module, &facts->entrances, &facts->entrances);
    search_module(search);
    return facts;
}

static const struct module_calls *calls_from(struct callee_facts *facts, const struct arch *arch,
                                             struct module *module, struct module *callee)
{
    struct module_calls *found = idmap_get_pointer(&facts->by_module, module->index);
    if (found)
        return found;
    found = NEW(struct module_calls);
    idmap_put_pointer(&facts->by_module, module->index, found);
    AUTO_VEC entrance_vec entrances = {0};
    if (module_binary(module))
        add_stubs(module, callee, &facts->entrances, &entrances);
    search_module((struct call_search){
        .arch = arch, .module = module, .entrances = &entrances, .calls = &found->calls});
    return found;
}

void callers_list(struct caller_index *index, const struct arch *arch, const struct maps *maps,
                  struct callee callee, call_site_vec *calls)
{
    struct callee_facts *facts = facts_of(index, arch, callee);
    VEC_FOR (run, &maps->runs)
        VEC_FOR (mapping, &run->mappings) {
            if (mapping->module->kind == MODULE_ANONYMOUS)
                continue;
            const uint64_t bias = mapping->start - mapping->file_offset;
            VEC_FOR (call, &calls_from(facts, arch, mapping->module, callee.module)->calls)
                if (call->returns_to - 1 - mapping->file_offset < mapping->end - mapping->start)
                    VEC_PUSH(calls, {call->returns_to + bias, call->function + bias});
        }
}
