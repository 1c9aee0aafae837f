#include "symbol/elf/plt.h"

#include "format/arch/arch.h"
#include "format/base/idmap.h"
#include "format/base/text.h"
#include "symbol/elf/elf_lookup.h"

/* `by_slot` gets one more than each stub's index. */
static void find_stubs(const struct arch *arch, const struct elf_section *section,
                       struct symtab *stubs, struct idmap *by_slot)
{
    const uint64_t section_end = section->header.sh_addr + section->data.left;
    for (size_t offset = 0; offset < section->data.left; offset += arch->stubs.alignment) {
        const uint64_t start = section->header.sh_addr + offset;
        const uint64_t slot = arch->stubs.slot(cursor_at(section->data, offset), start);
        if (!slot || idmap_get(by_slot, slot))
            continue;
        VEC_PUSH(&stubs->symbols,
                 {.start = start, .end = MIN(start + arch->stubs.max_size, section_end)});
        idmap_put(by_slot, slot, stubs->symbols.count);
    }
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
                    struct arena *names, struct symtab *stubs)
{
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    if (!arch)
        return;
    CLEANUP(symtab_deinit) struct symtab found = {0};
    CLEANUP(idmap_deinit) struct idmap by_slot = {0};
    VEC_FOR (section, &file->sections)
        if (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0)
            find_stubs(arch, section, &found, &by_slot);

    VEC_FOR (section, &file->sections) {
        struct cursor entries = section->data;
        while (section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC &&
               entries.left >= sizeof(Elf64_Rela)) {
            Elf64_Rela relocation;
            cursor_copy(&entries, &relocation, sizeof relocation);
            const size_t number = idmap_get(&by_slot, relocation.r_offset);
            const char *target =
                number ? target_name(arch, file, section, &relocation, functions) : "";
            if (!*target)
                continue;
            AUTO_FREE char *name = xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);
            struct symbol stub = found.symbols.items[number - 1];
            stub.name = arena_copy(names, name, strlen(name) + 1);
            VEC_PUSH(&stubs->symbols, stub);
        }
    }
}
