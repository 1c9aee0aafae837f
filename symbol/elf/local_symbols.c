#include "symbol/elf/local_symbols.h"

#include "symbol/elf/elf_lookup.h"

void local_symbols_deinit(struct local_symbols *locals)
{
    strtab_deinit(&locals->files);
    idmap_deinit(&locals->file_of_symbol);
}

static uint64_t key_of(uint64_t start, const char *name)
{
    return start ^ hash_text(name);
}

/* `counts` has, by file, how many units have borne its name. */
static uint32_t add_unit(struct local_symbols *locals, struct idmap *counts, const char *name)
{
    if (name[0] == '\0' ||
        name[0] == '<') /* the linker's own, or those of link-time optimisation */
        return 0;
    const uint32_t first = strtab_intern(&locals->files, name);
    const size_t count = idmap_get(counts, first) + 1;
    idmap_put(counts, first, count);
    if (count == 1)
        return first;
    AUTO_FREE char *numbered = xasprintf("%s#%zu", name, count);
    return strtab_intern(&locals->files, numbered);
}

void local_symbols_load(struct local_symbols *locals, const struct elf_file *file)
{
    const struct elf_section *section = file ? elf_file_section(file, ".symtab") : NULL;
    if (!section || locals->file_of_symbol.count)
        return;
    CLEANUP(idmap_deinit) struct idmap counts = {0};
    uint32_t unit = 0;
    for (struct cursor entries = section->data; entries.left >= sizeof(Elf64_Sym);) {
        Elf64_Sym entry;
        cursor_copy(&entries, &entry, sizeof entry);
        if (ELF64_ST_BIND(entry.st_info) != STB_LOCAL)
            break; /* the local ones come first */
        if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
            unit = add_unit(locals, &counts, elf_name_of(file, section, &entry));
        else if (unit && ELF64_ST_TYPE(entry.st_info) == STT_FUNC &&
                 ELF64_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
            idmap_put(&locals->file_of_symbol,
                      key_of(entry.st_value, elf_name_of(file, section, &entry)), unit);
    }
}

const char *local_symbol_file(const struct local_symbols *locals, const struct symbol *symbol)
{
    const uint32_t file =
        (uint32_t)idmap_get(&locals->file_of_symbol, key_of(symbol->start, symbol->name));
    return file ? strtab_text(&locals->files, file) : NULL;
}
