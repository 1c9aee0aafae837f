#include "symbol/runtime/python_methods.h"

#include "format/base/idmap.h"

#define MAX_DATA_SIZE (64 * MIB)
#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Pointers in a position-independent file may be only in its relocations. */
static void relocate(const struct elf_file *file, uint64_t start, u64_vec *words)
{
    const struct elf_section *section = elf_file_section(file, ".rela.dyn");
    for (struct cursor rest = section ? section->data : (struct cursor){0};
         rest.left >= sizeof(Elf64_Rela);) {
        Elf64_Rela entry;
        cursor_copy(&rest, &entry, sizeof entry);
        const uint64_t offset = entry.r_offset - start;
        if (!ELF64_R_SYM(entry.r_info) && offset % 8 == 0 && offset / 8 < words->count)
            words->items[offset / 8] = (uint64_t)entry.r_addend;
    }
}

static bool is_calling_convention(uint64_t flags)
{
    const uint64_t binding_flags = 0x270, convention = flags & ~binding_flags;
    return convention == 1 || convention == 3 || convention == 4 || convention == 8 ||
           convention == 0x80 || convention == 0x82;
}

static const char *text_at(const struct elf_file *file, uint64_t elf_address, const char *allowed)
{
    struct cursor bytes = elf_file_bytes_at(file, elf_address);
    const char *name = cursor_string(&bytes);
    return elf_address && name[0] && !name[strspn(name, allowed)] ? name : NULL;
}

/* The section with the interpreter's tables, and who points to what in it. */
struct tables {
    const struct elf_file *file;
    uint64_t start;
    u64_vec words;
    struct idmap referrers; /* by a word's index: one more than that of a pointer to it */
};

/* In words. */
enum {
    METHOD_SIZE = 4,
    SLOT_SIZE = 2,
    NAME_BEFORE_TYPES_METHODS = 26,
    NAME_BEFORE_MODULES_METHODS = 3,
    NAME_BEFORE_SPECS_SLOTS = 3,
};

#define METHODS_SLOT 64
#define LAST_SLOT 255

static void find_referrers(struct tables *tables)
{
    for (size_t i = 0; i < tables->words.count; i++) {
        const uint64_t offset = tables->words.items[i] - tables->start;
        if (offset % 8 == 0 && offset / 8 < tables->words.count)
            idmap_put(&tables->referrers, offset / 8, i + 1);
    }
}

static const char *name_before(const struct tables *tables, size_t index, size_t distance)
{
    return index < distance ? NULL
                            : text_at(tables->file, tables->words.items[index - distance],
                                      IDENTIFIER_CHARACTERS ".");
}

static const char *name_of_spec(const struct tables *tables, size_t slot)
{
    for (; tables->words.items[slot] - 1 < LAST_SLOT; slot -= SLOT_SIZE) {
        const size_t referrer = idmap_get(&tables->referrers, slot);
        if (referrer)
            return name_before(tables, referrer - 1, NAME_BEFORE_SPECS_SLOTS);
        if (slot < SLOT_SIZE)
            break;
    }
    return NULL;
}

/* Of the type or module whose table of methods begins at this word, or NULL. */
static const char *owner_of(const struct tables *tables, size_t table)
{
    const size_t referrer = idmap_get(&tables->referrers, table);
    if (referrer < 2)
        return NULL;
    const size_t field = referrer - 1;
    if (tables->words.items[field - 1] == METHODS_SLOT)
        return name_of_spec(tables, field - 1);
    const char *module = name_before(tables, field, NAME_BEFORE_MODULES_METHODS);
    if (module)
        return strcmp(module, "builtins") == 0 ? NULL : module;
    return name_before(tables, field, NAME_BEFORE_TYPES_METHODS);
}

static const char *qualified(struct arena *names, const char *owner, const char *name)
{
    if (!owner)
        return name;
    AUTO_FREE char *joined = xasprintf("%s.%s", owner, name);
    return arena_copy(names, joined, strlen(joined) + 1);
}

static const char *bare_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* One function may serve several types, or bear several names. */
static void reconcile(struct symtab *methods)
{
    VEC_SORT_BY(&methods->symbols, start);
    struct symbol *all = methods->symbols.items;
    for (size_t first = 0, end; first < methods->symbols.count; first = end) {
        const char *name = all[first].name, *bare = bare_name(name);
        for (end = first + 1; end < methods->symbols.count && all[end].start == all[first].start;
             end++) {
            if (strcmp(bare_name(all[end].name), bare) != 0)
                name = bare = "";
            else if (strcmp(all[end].name, name) != 0)
                name = bare;
        }
        for (size_t i = first; i < end; i++)
            all[i].name = name;
    }
}

void python_methods_load(struct symtab *methods, const struct elf_file *file,
                         const struct symtab *unwind_ranges)
{
    const struct elf_section *data = elf_file_section(file, ".data");
    if (!data || data->data.left > MAX_DATA_SIZE || data->data.left < 8)
        return;
    struct tables tables = {.file = file, .start = data->header.sh_addr};
    VEC_EXTEND_TO(&tables.words, data->data.left / 8);
    memcpy(tables.words.items, data->data.at, 8 * tables.words.count);
    relocate(file, tables.start, &tables.words);
    find_referrers(&tables);

    /* An entry of a method table is a name, a function, flags and a description. */
    const char *owner = NULL;
    for (size_t i = 0, next_entry = SIZE_MAX; i + METHOD_SIZE <= tables.words.count; i++) {
        const uint64_t *entry = &tables.words.items[i];
        const char *name = is_calling_convention(entry[2]) && entry[1]
                               ? text_at(file, entry[0], IDENTIFIER_CHARACTERS)
                               : NULL;
        if (!name)
            continue;
        if (i != next_entry)
            owner = owner_of(&tables, i);
        next_entry = i + METHOD_SIZE;
        const struct symbol *code = symtab_find(unwind_ranges, entry[1]);
        if (code && code->start == entry[1])
            VEC_PUSH(&methods->symbols, {.start = code->start,
                                         .end = code->end,
                                         .name = qualified(&methods->names, owner, name)});
    }
    reconcile(methods);
    symtab_finish(methods);
    VEC_FREE(&tables.words);
    idmap_deinit(&tables.referrers);
}
