#include "symbol/runtime/python_methods.h"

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

static const char *identifier_at(const struct elf_file *file, uint64_t elf_address)
{
    struct cursor bytes = elf_file_bytes_at(file, elf_address);
    const char *name = cursor_string(&bytes);
    return elf_address && name[0] && !name[strspn(name, IDENTIFIER_CHARACTERS)] ? name : NULL;
}

void python_methods_load(struct symtab *methods, const struct elf_file *file,
                         const struct symtab *unwind_ranges)
{
    const struct elf_section *data = elf_file_section(file, ".data");
    if (!data || data->data.left > MAX_DATA_SIZE || data->data.left < 8)
        return;
    AUTO_VEC u64_vec words = {0};
    VEC_EXTEND_TO(&words, data->data.left / 8);
    memcpy(words.items, data->data.at, 8 * words.count);
    relocate(file, data->header.sh_addr, &words);

    /* An entry of a method table is a name, a function, flags and a description. */
    for (size_t i = 0; i + 3 < words.count; i++) {
        const uint64_t *entry = &words.items[i];
        const struct symbol *code =
            is_calling_convention(entry[2]) ? symtab_find(unwind_ranges, entry[1]) : NULL;
        const char *name = code && code->start == entry[1] ? identifier_at(file, entry[0]) : NULL;
        if (name)
            VEC_PUSH(&methods->symbols, {.start = code->start, .end = code->end, .name = name});
    }
    VEC_SORT_BY(&methods->symbols, start);
    for (size_t first = 0, end; first < methods->symbols.count; first = end) {
        struct symbol *same = methods->symbols.items;
        bool agree = true;
        for (end = first + 1; end < methods->symbols.count && same[end].start == same[first].start;
             end++)
            agree &= strcmp(same[end].name, same[first].name) == 0;
        for (size_t i = first; i < end && !agree; i++)
            same[i].name = "";
    }
    symtab_finish(methods);
}
