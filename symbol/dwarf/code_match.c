#include "symbol/dwarf/code_match.h"

#include "format/base/text.h"
#include "symbol/dwarf/die_names.h"
#include "symbol/elf/demangle.h"
#include "symbol/elf/labels.h"

/* A symbol may go on with a version, or with the suffix of a copy or part. */
static bool is_symbol_for(const char *symbol, const char *name)
{
    return name && name[0] && text_starts_with(symbol, name) && strchr(".@", symbol[strlen(name)]);
}

static bool has_name(Dwarf_Die *function, const char *symbol)
{
    return is_symbol_for(symbol, die_system_name(function)) ||
           is_symbol_for(symbol, dwarf_diename(function));
}

const char *code_alias_of(struct module *module, Dwarf_Die *function, const struct symbol *symbol)
{
    size_t count;
    const struct symbol_alias *aliases = symtab_aliases(module_symbols(module), symbol, &count);
    const char *name = count ? die_system_name(function) : NULL;
    for (size_t i = 0; i < count; i++)
        if (is_symbol_for(aliases[i].name, name))
            return aliases[i].name;
    return NULL;
}

/*
 * GCC gives no mangled name to a function that only its own file can use, and to a constructor or
 * destructor it may give one that no symbol has.
 */
static bool resembles(Dwarf_Die *function, const char *symbol)
{
    const char *plain = dwarf_diename(function), *mangled = die_system_name(function);
    if (!plain || !mangled || !is_mangled(symbol))
        return false;
    if (mangled == plain)
        return memmem(symbol, strlen(symbol), plain, strcspn(plain, "<")) != NULL;
    size_t same = 0;
    while (mangled[same] && mangled[same] == symbol[same])
        same++;
    return same && strchr("CD", mangled[same - 1]) && mangled[same] == '4' && symbol[same] &&
           is_symbol_for(symbol + same + 1, mangled + same + 1);
}

static bool has_extent(const struct symbol *symbol, uint64_t start, uint64_t end)
{
    return symbol && symbol->start == start && symbol->end == end;
}

enum code_match code_match_function(struct module *module, Dwarf_Die *function, uint64_t start,
                                    uint64_t end)
{
    const struct symtab *symbols = module_symbols(module), *ranges = module_unwind_ranges(module);
    const struct symbol *symbol = symtab_find(symbols, start), *range = symtab_find(ranges, start);
    const bool fits = symbol && (symbol->start == start || end <= symbol->end);
    const bool is_exact = has_extent(symbol, start, end) || has_extent(range, start, end);
    if (fits && has_name(function, symbol->name))
        return is_exact ? MATCH_SYMBOL : MATCH_POSSIBLE;
    if (fits && code_alias_of(module, function, symbol))
        return is_exact ? MATCH_ALIAS : MATCH_POSSIBLE;
    if (fits && resembles(function, symbol->name))
        return is_exact ? MATCH_RESEMBLES : MATCH_POSSIBLE;
    if (is_exact || symbol)
        return is_exact ? MATCH_EXTENT : MATCH_NONE;
    const bool is_clear = symtab_next_start(symbols, start) >= end &&
                          (range ? end <= range->end && !symbols->symbols.count
                                 : symtab_next_start(ranges, start) >= end);
    return is_clear ? MATCH_POSSIBLE : MATCH_NONE;
}

static bool is_inside(const struct symbol *function, uint64_t address)
{
    return function && function->start != address;
}

/* The end is not put to the symbols, since one without a size takes in the padding after it. */
bool code_range_cuts_function(struct module *module, uint64_t start, uint64_t end)
{
    const struct symtab *ranges = module_unwind_ranges(module);
    const struct symbol *first = symtab_find(ranges, start);
    return is_inside(first ? first : symtab_find(module_symbols(module), start), start) ||
           is_inside(symtab_find(ranges, end), end);
}

/* GNU's ld cannot, and is the only one that leaves no mark. */
static bool linker_can_fold(struct module *module)
{
    static const char *const marks[] = {"Linker: ", "mold "};
    const struct elf_file *file = module_debug_file(module);
    const struct elf_section *comment = elf_file_section(file, ".comment");
    for (size_t i = 0; comment && i < ARRAY_SIZE(marks); i++)
        if (memmem(comment->data.at, comment->data.left, marks[i], strlen(marks[i])))
            return true;
    return elf_file_section(file, ".note.gnu.gold-version") != NULL;
}

/* The variants of a constructor have several symbols, which all read alike. */
static bool has_other_names(struct module *module, const struct symbol *symbol)
{
    size_t count;
    const struct symbol_alias *aliases = symtab_aliases(module_symbols(module), symbol, &count);
    AUTO_BUF struct buf shown = {0};
    AUTO_BUF struct buf other = {0};
    for (size_t i = 0; i < count; i++) {
        if (!i)
            demangle(symbol->name, &shown);
        other.size = 0;
        demangle(aliases[i].name, &other);
        if (strcmp(buf_text(&shown), buf_text(&other)) != 0)
            return true;
    }
    return false;
}

bool code_is_folded(struct module *module, Dwarf_Die *function, const struct symbol *symbol)
{
    const char *name = die_system_name(function);
    if (!name || !has_other_names(module, symbol))
        return false;
    if (!code_alias_of(module, function, symbol)) /* GCC has not said which symbol is its own */
        return is_mangled(symbol->name) && !is_mangled(name);
    if ((is_mangled(symbol->name) && is_mangled(name)) || linker_can_fold(module))
        return true;
    /* A C compiler folds away only local functions. An alias is exported, or the C library's. */
    return symbol->rank < RANK_EXPORTED && !text_starts_with(name, "__");
}
