#include "symbol/elf/plt.h"

#include "format/arch/arch.h"
#include "format/base/idmap.h"
#include "format/base/text.h"
#include "symbol/elf/elf_lookup.h"

struct stub_search {
    const struct arch *arch;
    const struct elf_file *file;
    const struct symtab *functions, *unwind_ranges;
    struct symtab found;
    struct idmap by_slot; /* one more than each stub's index */
};

/*
 * Among other code, a tail call through a slot looks like a stub. But it lies in a function: one
 * that has a symbol, or an unwind entry that does not consist of whole stubs.
 */
static bool is_in_function(const struct stub_search *search, uint64_t address)
{
    const struct arch *arch = search->arch;
    if (symtab_find(search->functions, address))
        return true;
    const struct symbol *range = symtab_find(search->unwind_ranges, address);
    if (!range)
        return false;
    if ((range->end - range->start) % arch->stubs.alignment)
        return true;
    const uint64_t second = range->start + arch->stubs.max_size; /* after the table's header */
    return address != range->start &&
           !arch->stubs.slot(elf_file_bytes_at(search->file, range->start), range->start) &&
           !arch->stubs.slot(elf_file_bytes_at(search->file, second), second);
}

static void find_stubs(struct stub_search *search, const struct elf_section *section)
{
    const struct arch *arch = search->arch;
    const uint64_t section_end = section->header.sh_addr + section->data.left;
    for (size_t offset = 0; offset < section->data.left; offset += arch->stubs.alignment) {
        const uint64_t start = section->header.sh_addr + offset;
        const uint64_t slot = arch->stubs.slot(cursor_at(section->data, offset), start);
        if (!slot || idmap_get(&search->by_slot, slot) ||
            (search->file->has_implied_sections && is_in_function(search, start)))
            continue;
        const struct symbol *range = symtab_find(search->unwind_ranges, start);
        const uint64_t limit = range ? range->end : symtab_next_start(search->unwind_ranges, start);
        VEC_PUSH(
            &search->found.symbols,
            {.start = start, .end = MIN(start + arch->stubs.max_size, MIN(limit, section_end))});
        idmap_put(&search->by_slot, slot, search->found.symbols.count);
    }
}

static bool may_hold_stubs(const struct elf_file *file, const struct elf_section *section)
{
    return file->has_implied_sections
               ? section->header.sh_flags & SHF_EXECINSTR
               : text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0;
}

static const char *target_name(const struct arch *arch, const struct elf_file *file,
                               const struct elf_section *section, const Elf64_Rela *relocation,
                               const struct symtab *functions)
{
    if (ELF64_R_TYPE(relocation->r_info) == arch->stubs.ifunc_relocation) {
        const struct symbol *resolver = symtab_find(functions, (uint64_t)relocation->r_addend);
        return resolver ? resolver->name : "";
    }
    if (section->header.sh_link >= file->sections.count)
        return "";
    return elf_symbol_name(file, &file->sections.items[section->header.sh_link],
                           ELF64_R_SYM(relocation->r_info));
}

void plt_list_stubs(const struct elf_file *file, const struct symtab *functions,
                    const struct symtab *unwind_ranges, struct arena *names, struct symtab *stubs)
{
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    if (!arch)
        return;
    struct stub_search search = {
        .arch = arch, .file = file, .functions = functions, .unwind_ranges = unwind_ranges};
    VEC_FOR (section, &file->sections)
        if (may_hold_stubs(file, section))
            find_stubs(&search, section);

    VEC_FOR (section, &file->sections) {
        struct cursor entries = section->data;
        while (section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC &&
               entries.left >= sizeof(Elf64_Rela)) {
            Elf64_Rela relocation;
            cursor_copy(&entries, &relocation, sizeof relocation);
            const size_t number = idmap_get(&search.by_slot, relocation.r_offset);
            const char *target =
                number ? target_name(arch, file, section, &relocation, functions) : "";
            if (!*target)
                continue;
            AUTO_FREE char *name = xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);
            struct symbol stub = search.found.symbols.items[number - 1];
            stub.name = arena_copy(names, name, strlen(name) + 1);
            VEC_PUSH(&stubs->symbols, stub);
        }
    }
    symtab_deinit(&search.found);
    idmap_deinit(&search.by_slot);
}
