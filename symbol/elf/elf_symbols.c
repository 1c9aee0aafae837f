#include "symbol/elf/elf_symbols.h"

#include "format/arch/arch.h"
#include "symbol/elf/elf_lookup.h"
#include "symbol/elf/plt.h"

enum rank {
    RANK_LOCAL,
    RANK_EXPORTED,
};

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
        const Elf64_Shdr *holder = &file->sections.items[entry.st_shndx].header;
        if (!(holder->sh_flags & SHF_EXECINSTR) ||
            entry.st_value - holder->sh_addr >= holder->sh_size)
            continue;
        const struct symbol symbol = {
            .start = entry.st_value,
            .end =
                entry.st_size ? entry.st_value + entry.st_size : holder->sh_addr + holder->sh_size,
            .name = elf_name_of(file, section, &entry),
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
    const struct arch *arch = stripped ? arch_by_elf_machine(stripped->header.e_machine) : NULL;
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
        if (arch && !symtab_find(unwind_ranges, label.start)) {
            struct cursor code = elf_file_bytes_at(stripped, label.start);
            code.left = MIN(code.left, label.end - label.start);
            label.end = label.start + arch_function_size(arch, code);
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
