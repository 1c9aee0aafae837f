#include "symbol/elf/elf_symbols.h"

#include "symbol/elf/elf_lookup.h"
#include "symbol/elf/labels.h"
#include "symbol/elf/plt.h"

static bool holds_code_at(const struct elf_section *section, uint64_t address)
{
    return section->header.sh_flags & SHF_EXECINSTR &&
           address - section->header.sh_addr < section->header.sh_size;
}

/* NULL if the symbol is not in code. */
static const struct elf_section *code_section_of(const struct elf_file *file,
                                                 const Elf64_Sym *entry)
{
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
        return NULL;
    if (!file->has_implied_sections)
        return entry->st_shndx < file->sections.count &&
                       holds_code_at(&file->sections.items[entry->st_shndx], entry->st_value)
                   ? &file->sections.items[entry->st_shndx]
                   : NULL;
    VEC_FOR (section, &file->sections)
        if (holds_code_at(section, entry->st_value))
            return section;
    return NULL;
}

/* A linker makes hidden symbols local. GNU's lists them last, under a file without a name. */
static enum symbol_rank rank_of(const Elf64_Sym *entry, const char *name, bool is_under_no_file)
{
    if (ELF64_ST_BIND(entry->st_info) != STB_LOCAL)
        return RANK_EXPORTED;
    if (entry->st_size || ELF64_ST_TYPE(entry->st_info) != STT_NOTYPE || is_under_no_file ||
        ELF64_ST_VISIBILITY(entry->st_other) != STV_DEFAULT)
        return RANK_LOCAL;
    return strchr(name, '.') ? RANK_PLACE : RANK_LABEL;
}

/* Symbols without a size go to `labels`, reaching to the end of their section for now. */
static void add_section(struct symtab *table, struct symtab *labels, const struct elf_file *file,
                        const struct elf_section *section)
{
    struct cursor entries = section->data;
    bool is_under_no_file = false;
    while (entries.left >= sizeof(Elf64_Sym)) {
        Elf64_Sym entry;
        cursor_copy(&entries, &entry, sizeof entry);
        const int type = ELF64_ST_TYPE(entry.st_info);
        if (type == STT_FILE)
            is_under_no_file = !entry.st_name;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !entry.st_name)
            continue;
        const struct elf_section *holder = code_section_of(file, &entry);
        if (!holder)
            continue;
        const char *name = elf_name_of(file, section, &entry);
        if (type == STT_NOTYPE && is_mapping_symbol(name, strlen(name)))
            continue;
        const struct symbol symbol = {
            .start = entry.st_value,
            .end = entry.st_size ? entry.st_value + entry.st_size
                                 : holder->header.sh_addr + holder->header.sh_size,
            .name = name,
            .rank = rank_of(&entry, name, is_under_no_file),
        };
        VEC_PUSH(entry.st_size ? &table->symbols : &labels->symbols, symbol);
    }
}

void elf_symbols_load(struct symtab *table, const struct elf_file *const *files, size_t count,
                      const struct symtab *unwind_ranges)
{
    CLEANUP(symtab_deinit) struct symtab labels = {0};
    bool is_stripped = true;
    for (size_t i = 0; i < count; i++) {
        if (!files[i])
            continue;
        is_stripped &= !elf_file_section(files[i], ".symtab");
        VEC_FOR (section, &files[i]->sections)
            if (section->header.sh_type == SHT_SYMTAB || section->header.sh_type == SHT_DYNSYM)
                add_section(table, &labels, files[i], section);
    }
    symtab_finish(table);
    CLEANUP(symtab_deinit) struct symtab stubs = {0};
    plt_list_stubs(files[0], table, unwind_ranges, &table->names, &stubs);
    labels_add_functions(table, &labels, unwind_ranges, files[0], is_stripped);
    VEC_FOR (stub, &stubs.symbols) {
        stub->rank = RANK_STUB;
        VEC_PUSH(&table->symbols, *stub);
    }
    symtab_finish(table);
}
