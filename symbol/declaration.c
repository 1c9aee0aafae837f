#include "symbol/declaration.h"

#include <dwarf.h>

#include "format/base/path.h"
#include "format/base/text.h"

#define ANONYMOUS_NAMESPACE "_GLOBAL__N"

void declaration_finder_deinit(struct declaration_finder *finder)
{
    VEC_FREE(&finder->inlined);
    idmap_deinit(&finder->inlined_by_origin);
    unit_files_deinit(&finder->files);
    local_symbols_deinit(&finder->locals);
    strtab_deinit(&finder->variants);
}

static const char *keep_variant(struct declaration_finder *finder, const char *mark, size_t length)
{
    AUTO_FREE char *variant = xasprintf("#%.*s", (int)length, mark);
    return strtab_keep(&finder->variants, variant);
}

/* The number after `prefix` in the name, as a variant, or NULL. */
static const char *numbered_variant(struct declaration_finder *finder, const char *name,
                                    const char *prefix)
{
    const char *found = strstr(name, prefix);
    const size_t length = found ? strspn(found + strlen(prefix), "0123456789") : 0;
    return length ? keep_variant(finder, found + strlen(prefix), length) : NULL;
}

/* The 16 digits that end a symbol in Rust's first mangling, or NULL. */
static const char *rust_hash(const char *symbol)
{
    if (!text_starts_with(symbol, "_ZN"))
        return NULL;
    for (const char *at = symbol; (at = strstr(at, "17h")); at++)
        if (strspn(at + 3, "0123456789abcdef") == 16 && at[19] == 'E')
            return at + 3;
    return NULL;
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0
               ? (uint32_t)number
               : 0;
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path_base(path), '.');
    return dot ? dot : "";
}

static enum linkage linkage_of(Dwarf_Die *function, Dwarf_Die *home, const char *file)
{
    if (!dwarf_hasattr_integrate(function, DW_AT_external) || dwarf_srclang(home) == DW_LANG_Rust)
        return LINKAGE_LOCAL;
    const char *symbol = die_system_name(function), *unit_name = dwarf_diename(home);
    /* GCC gives no symbol to what depends on a local type, though it calls that external. */
    const bool is_member = dwarf_hasattr_integrate(function, DW_AT_object_pointer);
    if (!symbol || strstr(symbol, ANONYMOUS_NAMESPACE) || strchr(symbol, '<') ||
        (is_member && !text_starts_with(symbol, "_Z")))
        return LINKAGE_LOCAL;
    const bool is_in_header = unit_name && strcmp(extension_of(unit_name), extension_of(file)) != 0;
    return is_in_header ? LINKAGE_SHARED : LINKAGE_EXTERNAL;
}

static struct source_declaration read_declaration(struct declaration_finder *finder,
                                                  const struct debug_units *units,
                                                  struct die_names *names, Dwarf_Die *unit,
                                                  Dwarf_Die *function)
{
    /* Go's names are unique, and its wrappers bear them too. */
    if (dwarf_srclang(unit) == DW_LANG_Go)
        return (struct source_declaration){.linkage = LINKAGE_SHARED};
    /* GCC gives a lambda's place only to its class. */
    Dwarf_Die placed = *function, home;
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if ((!dwarf_hasattr_integrate(function, DW_AT_decl_file) &&
         !die_enclosing_type(names, function, &placed)) ||
        dwarf_formudata(dwarf_attr_integrate(&placed, DW_AT_decl_file, &attribute), &number) ||
        !dwarf_cu_die(attribute.cu, &home, NULL, NULL, NULL, NULL, NULL, NULL))
        return (struct source_declaration){0};
    /* A unit in a .dwo file counts in the table of its skeleton. */
    const struct dwarf_file *holder = &units->file;
    Dwarf_Die *owner = &home;
    if (dwarf_cu_getdwarf(home.cu) == units->common.dwarf)
        holder = &units->common;
    else if (dwarf_cu_getdwarf(home.cu) != units->file.dwarf)
        owner = unit;
    const char *file = unit_file(&finder->files, holder, owner, unit, number);
    if (!file)
        return (struct source_declaration){0};
    const char *name = dwarf_diename(function);
    const bool is_closure = name && name[0] == '{' && rust_hash(die_system_name(function));
    return (struct source_declaration){
        .linkage = linkage_of(function, dwarf_diename(&home) ? &home : unit, file),
        .file = file,
        .line = number_of(&placed, DW_AT_decl_line),
        .column = number_of(&placed, DW_AT_decl_column),
        .variant = is_closure ? numbered_variant(finder, name, "#") : NULL,
    };
}

struct source_declaration declaration_of_die(struct declaration_finder *finder,
                                             const struct debug_units *units,
                                             struct die_names *names, Dwarf_Die *unit,
                                             Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (dwarf_tag(function) != DW_TAG_inlined_subroutine ||
        !dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin))
        return read_declaration(finder, units, names, unit, function);
    size_t number = idmap_get(&finder->inlined_by_origin, (uintptr_t)origin.addr);
    if (!number) {
        VEC_PUSH(&finder->inlined, read_declaration(finder, units, names, unit, &origin));
        number = finder->inlined.count;
        idmap_put(&finder->inlined_by_origin, (uintptr_t)origin.addr, number);
    }
    return finder->inlined.items[number - 1];
}

struct source_declaration declaration_of_symbol(struct declaration_finder *finder,
                                                struct module *module, uint64_t elf_address)
{
    const struct symbol *symbol = symtab_find(module_symbols(module), elf_address);
    if (!symbol || text_ends_with(symbol->name, "@plt") || module->path[0] == '[')
        return (struct source_declaration){0};
    const char *name = symbol->name, *hash = rust_hash(name);
    if (hash || text_starts_with(name, "_R")) {
        const bool is_closure = hash && strstr(name, "$u7d$$u7d$17h");
        return (struct source_declaration){.variant =
                                               is_closure ? keep_variant(finder, hash, 6) : NULL};
    }
    if (!finder->has_locals) {
        local_symbols_load(&finder->locals, module_binary(module));
        local_symbols_load(&finder->locals, module_debug_file(module));
        finder->has_locals = true;
    }
    const char *file = local_symbol_file(&finder->locals, symbol),
               *variant = numbered_variant(finder, name, ".lto_priv.");
    const bool is_mangled = text_starts_with(name, "_Z"), is_part = strchr(name, '.');
    const bool is_surely_local = text_starts_with(name, "_ZL") || strstr(name, ANONYMOUS_NAMESPACE);
    if (variant && !is_mangled)
        return (struct source_declaration){.linkage = LINKAGE_SHARED, .variant = variant};
    if (file && (is_surely_local || !is_part))
        return (struct source_declaration){.linkage = LINKAGE_LOCAL, .file = file};
    if (file && !is_mangled)
        return (struct source_declaration){.linkage = LINKAGE_PART, .file = file};
    return (struct source_declaration){.linkage = is_mangled ? LINKAGE_SHARED : LINKAGE_EXTERNAL};
}
