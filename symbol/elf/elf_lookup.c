#include "symbol/elf/elf_lookup.h"

const char *elf_name_of(const struct elf_file *file, const struct elf_section *symbols,
                        const Elf64_Sym *symbol)
{
    if (symbols->header.sh_link >= file->sections.count)
        return "";
    const struct cursor strings = file->sections.items[symbols->header.sh_link].data;
    /* One final NUL bounds every name, so that the names need not be read now. */
    const bool bounded = symbol->st_name < strings.left && strings.at[strings.left - 1] == 0;
    return bounded && symbol->st_name ? (const char *)strings.at + symbol->st_name : "";
}

Elf64_Sym elf_symbol_at(const struct elf_section *symbols, uint64_t index)
{
    Elf64_Sym symbol;
    struct cursor entry = cursor_at(symbols->data, index * sizeof symbol);
    cursor_copy(&entry, &symbol, sizeof symbol);
    return symbol;
}

const char *elf_symbol_name(const struct elf_file *file, const struct elf_section *symbols,
                            uint64_t index)
{
    const Elf64_Sym symbol = elf_symbol_at(symbols, index);
    return elf_name_of(file, symbols, &symbol);
}

static bool defines(const struct elf_file *file, const struct elf_section *symbols, uint64_t index,
                    const char *name)
{
    const Elf64_Sym symbol = elf_symbol_at(symbols, index);
    return symbol.st_shndx != SHN_UNDEF && strcmp(elf_name_of(file, symbols, &symbol), name) == 0;
}

static uint64_t find_by_gnu_hash(const struct elf_file *file, const struct elf_section *symbols,
                                 struct cursor table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    const uint32_t bucket_count = cursor_u32(&table), first_hashed = cursor_u32(&table);
    const uint64_t filter_words = cursor_u32(&table);
    cursor_take(&table, 4 + 8 * filter_words);
    if (!bucket_count)
        return 0;
    struct cursor bucket = cursor_at(table, UINT64_C(4) * (hash % bucket_count));
    uint64_t index = cursor_u32(&bucket);
    if (index < first_hashed)
        return 0;
    for (struct cursor chain = cursor_at(table, 4 * (bucket_count + index - first_hashed));
         chain.left; index++) {
        const uint32_t link = cursor_u32(&chain);
        if ((link | 1) == (hash | 1) && defines(file, symbols, index, name))
            return index;
        if (link & 1)
            break;
    }
    return 0;
}

static uint64_t find_by_search(const struct elf_file *file, const struct elf_section *symbols,
                               const char *name)
{
    const size_t max_names_size = 4 * MIB;
    if (!symbols || symbols->header.sh_link >= file->sections.count)
        return 0;
    const struct cursor names = file->sections.items[symbols->header.sh_link].data;
    if (!names.left || names.left > max_names_size ||
        !memmem(names.at, names.left, name, strlen(name) + 1))
        return 0;
    for (size_t i = 1; i < symbols->data.left / sizeof(Elf64_Sym); i++)
        if (defines(file, symbols, i, name))
            return i;
    return 0;
}

const char *elf_variable_at(const struct elf_file *file, uint64_t elf_address, uint64_t *start)
{
    VEC_FOR (section, &file->sections) {
        const bool has_symbols =
            section->header.sh_type == SHT_SYMTAB || section->header.sh_type == SHT_DYNSYM;
        for (struct cursor rest = section->data; has_symbols && rest.left >= sizeof(Elf64_Sym);) {
            Elf64_Sym entry;
            cursor_copy(&rest, &entry, sizeof entry);
            if (ELF64_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF &&
                elf_address - entry.st_value < entry.st_size) {
                *start = entry.st_value;
                return elf_name_of(file, section, &entry);
            }
        }
    }
    return NULL;
}

uint64_t elf_exported_index(const struct elf_file *file, const char *name)
{
    const struct elf_section *exported = elf_file_section(file, ".dynsym"),
                             *hashes = elf_file_section(file, ".gnu.hash");
    return exported && hashes ? find_by_gnu_hash(file, exported, hashes->data, name)
                              : find_by_search(file, exported, name);
}

Elf64_Sym elf_symbol_named(const struct elf_file *file, const char *name)
{
    uint64_t index = elf_exported_index(file, name);
    const struct elf_section *symbols = elf_file_section(file, index ? ".dynsym" : ".symtab");
    if (!index && (file->header.e_type == ET_EXEC || elf_file_section(file, ".interp")))
        index = find_by_search(file, symbols, name);
    return index ? elf_symbol_at(symbols, index) : (Elf64_Sym){0};
}

uint64_t elf_symbol_address(const struct elf_file *file, const char *name)
{
    return elf_symbol_named(file, name).st_value;
}
