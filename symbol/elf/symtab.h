/* Named address ranges, sorted for look-up. A zeroed table is empty. */
#pragma once

#include "format/base/arena.h"
#include "format/base/vec.h"

struct symbol {
    uint64_t start, end;
    const char *name;   /* borrowed, or in the table's arena; NULL for a range without one */
    uint32_t rank;      /* among names for one address, the highest wins */
    uint32_t enclosing; /* one more than the index of an earlier symbol that reaches past `start` */
};

struct symbol_alias {
    uint64_t start;
    const char *name;
};

struct symtab {
    VEC(struct symbol) symbols;
    VEC(struct symbol_alias) aliases;
    struct arena names;
};

void symtab_deinit(struct symtab *table);

/* Sorts what has been pushed, and sets aliases aside. Needed before look-ups. */
void symtab_finish(struct symtab *table);

/* The innermost symbol that holds the address, or NULL: a neighbour's name is never borrowed. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* The start of the first symbol after the address, or UINT64_MAX. */
uint64_t symtab_next_start(const struct symtab *table, uint64_t address);

/* The other names that the symbol's address has. */
const struct symbol_alias *symtab_aliases(const struct symtab *table, const struct symbol *symbol,
                                          size_t *count);

/* `$x` and `$d`, perhaps with a suffix, only mark where code and data begin on some CPUs. */
static inline bool is_mapping_symbol(const char *name, size_t length)
{
    return length >= 2 && name[0] == '$' && (name[1] == 'x' || name[1] == 'd') &&
           (length == 2 || name[2] == '.');
}
