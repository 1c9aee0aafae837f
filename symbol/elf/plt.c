#include "symbol/elf/plt.h"

#include "format/base/idmap.h"
#include "format/base/text.h"
#include "symbol/elf/elf_lookup.h"

enum {
    STUB_ALIGNMENT = 8,
    MAX_STUB_SIZE = 16,
};

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    const size_t size = strlen(bytes);
    return code->left >= size && memcmp(code->at, bytes, size) == 0 && cursor_take(code, size);
}

/* Linkers lay stubs out in many ways, but each jumps through its slot. Returns that, or 0. */
static uint64_t x86_64_stub_slot(struct cursor code, uint64_t address)
{
    const size_t size = code.left;
    skip_bytes(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (skip_bytes(&code, "\x41\xbb"))     /* mov $index, %r11d */
        cursor_u32(&code);
    skip_bytes(&code, "\xf2");          /* bnd */
    if (!skip_bytes(&code, "\xff\x25")) /* jmp *slot(%rip) */
        return 0;
    const int64_t displacement = cursor_signed(&code, 4);
    return code.failed ? 0 : address + (size - code.left) + (uint64_t)displacement;
}

/* `by_slot` gets one more than each stub's index. */
static void find_stubs(const struct elf_section *section, struct symtab *stubs,
                       struct idmap *by_slot)
{
    const uint64_t section_end = section->header.sh_addr + section->data.left;
    for (size_t offset = 0; offset < section->data.left; offset += STUB_ALIGNMENT) {
        const uint64_t start = section->header.sh_addr + offset;
        const uint64_t slot = x86_64_stub_slot(cursor_at(section->data, offset), start);
        if (!slot || idmap_get(by_slot, slot))
            continue;
        VEC_PUSH(&stubs->symbols, {.start = start, .end = MIN(start + MAX_STUB_SIZE, section_end)});
        idmap_put(by_slot, slot, stubs->symbols.count);
    }
}

static const char *target_name(const struct elf_file *file, const struct elf_section *section,
                               const Elf64_Rela *relocation, const struct symtab *functions)
{
    if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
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
    if (file->header.e_machine != EM_X86_64)
        return;
    CLEANUP(symtab_deinit) struct symtab found = {0};
    CLEANUP(idmap_deinit) struct idmap by_slot = {0};
    VEC_FOR (section, &file->sections)
        if (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0)
            find_stubs(section, &found, &by_slot);

    VEC_FOR (section, &file->sections) {
        struct cursor entries = section->data;
        while (section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC &&
               entries.left >= sizeof(Elf64_Rela)) {
            Elf64_Rela relocation;
            cursor_copy(&entries, &relocation, sizeof relocation);
            const size_t number = idmap_get(&by_slot, relocation.r_offset);
            const char *target = number ? target_name(file, section, &relocation, functions) : "";
            if (!*target)
                continue;
            AUTO_FREE char *name = xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);
            struct symbol stub = found.symbols.items[number - 1];
            stub.name = arena_copy(names, name, strlen(name) + 1);
            VEC_PUSH(&stubs->symbols, stub);
        }
    }
}
