#include "symbol/elf/symtab.h"

#include <stdbool.h>

void symtab_deinit(struct symtab *table)
{
    VEC_FREE(&table->symbols);
    VEC_FREE(&table->aliases);
    arena_deinit(&table->names);
}

/* Of aliases, programmers know the plainest: "malloc" rather than "__GI___libc_malloc". */
static bool is_better_alias(const struct symbol *a, const struct symbol *b)
{
    if (!a->name || !b->name)
        return a->name != NULL;
    if (a->rank != b->rank)
        return a->rank > b->rank;
    const size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    const size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

void symtab_finish(struct symtab *table)
{
    VEC_SORT_BY(&table->symbols, start);
    struct symbol *symbols = table->symbols.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct symbol symbol = symbols[i];
        if (kept && symbols[kept - 1].start == symbol.start) {
            const struct symbol *alias = &symbols[--kept];
            const uint64_t end = MAX(alias->end, symbol.end);
            const bool is_better = is_better_alias(&symbol, alias);
            if (symbol.name && alias->name && strcmp(symbol.name, alias->name) != 0)
                VEC_PUSH(&table->aliases, {symbol.start, is_better ? alias->name : symbol.name});
            symbol = is_better ? symbol : *alias;
            symbol.end = end;
        }
        symbol.enclosing = (uint32_t)kept;
        while (symbol.enclosing && symbols[symbol.enclosing - 1].end <= symbol.start)
            symbol.enclosing = symbols[symbol.enclosing - 1].enclosing;
        symbols[kept++] = symbol;
    }
    table->symbols.count = kept;
    VEC_SORT_BY(&table->aliases, start);
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    size_t number = VEC_COUNT_UP_TO(&table->symbols, start, address);
    while (number && table->symbols.items[number - 1].end <= address)
        number = table->symbols.items[number - 1].enclosing;
    return number ? &table->symbols.items[number - 1] : NULL;
}

uint64_t symtab_next_start(const struct symtab *table, uint64_t address)
{
    const size_t next = VEC_COUNT_UP_TO(&table->symbols, start, address);
    return next < table->symbols.count ? table->symbols.items[next].start : UINT64_MAX;
}

const struct symbol_alias *symtab_aliases(const struct symtab *table, const struct symbol *symbol,
                                          size_t *count)
{
    const size_t first =
        symbol->start ? VEC_COUNT_UP_TO(&table->aliases, start, symbol->start - 1) : 0;
    *count = VEC_COUNT_UP_TO(&table->aliases, start, symbol->start) - first;
    return *count ? &table->aliases.items[first] : NULL;
}
