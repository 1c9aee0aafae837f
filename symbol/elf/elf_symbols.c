#include "symbol/elf/elf_symbols.h"

#include "format/arch/x86_64_decode.h"
#include "symbol/elf/plt.h"

enum rank {
    RANK_LOCAL,
    RANK_EXPORTED,
};

static const char *name_of(const struct elf_file *file, const struct elf_section *symbols,
                           const Elf64_Sym *symbol)
{
    if (symbols->header.sh_link >= file->sections.count)
        return "";
    const struct cursor strings = file->sections.items[symbols->header.sh_link].data;
    /* One final NUL bounds every name, so that the names need not be read now. */
    const bool bounded = symbol->st_name < strings.left && strings.at[strings.left - 1] == 0;
    return bounded && symbol->st_name ? (const char *)strings.at + symbol->st_name : "";
}

const char *elf_symbol_name(const struct elf_file *file, const struct elf_section *symbols,
                            uint64_t index)
{
    Elf64_Sym symbol;
    struct cursor entry = cursor_at(symbols->data, index * sizeof symbol);
    cursor_copy(&entry, &symbol, sizeof symbol);
    return name_of(file, symbols, &symbol);
}

/* Symbols without a size go to `labels`, reaching to the end of their section for now. */
static void add_section(struct symtab *table, struct symtab *labels, const struct elf_file *file,
                        const struct elf_section *section)
{
    struct cursor entries = section->data;
    while (entries.left >= sizeof(Elf64_Sym)) {
        Elf64_Sym entry;
        cursor_copy(&entries, &entry, sizeof entry);
        const int type = ELF64_ST_TYPE(entry.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !entry.st_name ||
            entry.st_shndx == SHN_UNDEF || entry.st_shndx >= file->sections.count)
            continue;
        const Elf64_Shdr *home = &file->sections.items[entry.st_shndx].header;
        if (!(home->sh_flags & SHF_EXECINSTR) || entry.st_value - home->sh_addr >= home->sh_size)
            continue;
        const struct symbol symbol = {
            .start = entry.st_value,
            .end = entry.st_size ? entry.st_value + entry.st_size : home->sh_addr + home->sh_size,
            .name = name_of(file, section, &entry),
            .rank = ELF64_ST_BIND(entry.st_info) == STB_LOCAL ? RANK_LOCAL : RANK_EXPORTED,
        };
        VEC_PUSH(entry.st_size ? &table->symbols : &labels->symbols, symbol);
    }
}

/*
 * A label names the code up to the next sign of another function. In a `stripped` binary, hidden
 * ones may follow without a sign.
 */
static void add_labels(struct symtab *table, struct symtab *labels,
                       const struct symtab *unwind_ranges, const struct elf_file *stripped)
{
    symtab_finish(labels);
    size_t kept = 0;
    for (size_t i = 0; i < labels->symbols.count; i++) {
        struct symbol label = labels->symbols.items[i];
        if (symtab_find(table, label.start))
            continue;
        if (i + 1 < labels->symbols.count)
            label.end = MIN(label.end, labels->symbols.items[i + 1].start);
        label.end = MIN(label.end, symtab_next_start(table, label.start));
        label.end = MIN(label.end, symtab_next_start(unwind_ranges, label.start));
        if (stripped && !symtab_find(unwind_ranges, label.start)) {
            struct cursor code = elf_file_bytes_at(stripped, label.start);
            code.left = MIN(code.left, label.end - label.start);
            label.end = label.start + x86_64_function_size(code);
        }
        labels->symbols.items[kept++] = label;
    }
    for (size_t i = 0; i < kept; i++)
        VEC_PUSH(&table->symbols, labels->symbols.items[i]);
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
    plt_list_stubs(files[0], table, &table->names, &stubs);
    add_labels(table, &labels, unwind_ranges, is_stripped ? files[0] : NULL);
    VEC_FOR (stub, &stubs.symbols) {
        stub->rank = RANK_EXPORTED + 1; /* over the linker's own "name$plt" */
        VEC_PUSH(&table->symbols, *stub);
    }
    symtab_finish(table);
}

static uint64_t address_if_named(const struct elf_file *file, const struct elf_section *symbols,
                                 uint64_t index, const char *name)
{
    Elf64_Sym symbol;
    struct cursor entry = cursor_at(symbols->data, index * sizeof symbol);
    cursor_copy(&entry, &symbol, sizeof symbol);
    return symbol.st_shndx != SHN_UNDEF && strcmp(name_of(file, symbols, &symbol), name) == 0
               ? symbol.st_value
               : 0;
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
        const uint64_t address =
            (link | 1) == (hash | 1) ? address_if_named(file, symbols, index, name) : 0;
        if (address || link & 1)
            return address;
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
    uint64_t address = 0;
    for (size_t i = 0; !address && i < symbols->data.left / sizeof(Elf64_Sym); i++)
        address = address_if_named(file, symbols, i, name);
    return address;
}

uint64_t elf_symbol_address(const struct elf_file *file, const char *name)
{
    const struct elf_section *exported = elf_file_section(file, ".dynsym"),
                             *hashes = elf_file_section(file, ".gnu.hash");
    const uint64_t address = exported && hashes
                                 ? find_by_gnu_hash(file, exported, hashes->data, name)
                                 : find_by_search(file, exported, name);
    const bool is_program = file->header.e_type == ET_EXEC || elf_file_section(file, ".interp");
    return address || !is_program ? address
                                  : find_by_search(file, elf_file_section(file, ".symtab"), name);
}
