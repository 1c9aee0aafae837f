/* The facts that tell a function from others of its name. All its copies have the same. */
#pragma once

#include "format/profile/linkage.h"
#include "symbol/dwarf/debug_units.h"
#include "symbol/dwarf/die_names.h"
#include "symbol/dwarf/unit_files.h"
#include "symbol/elf/local_symbols.h"

/* What is not known is 0 or NULL. The strings live as long as the finder. */
struct source_declaration {
    enum linkage linkage;
    const char *file;
    uint32_t line, column;
    const char *variant; /* the compiler's own mark, such as "#1" for a closure */
};

/* Caches for one module. A zeroed one is empty. */
struct declaration_finder {
    VEC(struct source_declaration) inlined;
    struct idmap inlined_by_origin; /* one more than the index, by the entry's address in memory */
    struct unit_files files;
    struct local_symbols locals;
    bool has_locals;
    struct strtab variants;
};

void declaration_finder_deinit(struct declaration_finder *finder);

/* `unit` is the one that holds the function's code, as debug_units_find gives it. */
struct source_declaration declaration_of_die(struct declaration_finder *finder,
                                             const struct debug_units *units,
                                             struct die_names *names, Dwarf_Die *unit,
                                             Dwarf_Die *function);

/* For code without debug information. */
struct source_declaration declaration_of_symbol(struct declaration_finder *finder,
                                                struct module *module, uint64_t elf_address);
