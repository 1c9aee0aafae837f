#include "symbol/runtime/python_greenlet.h"

#include "format/arch/arch.h"
#include "format/base/path.h"
#include "format/base/text.h"
#include "symbol/elf/elf_lookup.h"

bool greenlet_is_in(const struct elf_file *file)
{
    return elf_symbol_address(file, "PyInit__greenlet") ||
           elf_symbol_address(file, "PyInit_greenlet");
}

/* In C++ from version 2, and in C before. */
static bool is_named_as_first(const char *name)
{
    return (strstr(name, "greenlet") && strstr(name, "inner_bootstrap")) ||
           text_starts_with(name, "g_initialstub");
}

/* The slot of the function that calls an object with a tuple and a dictionary, or 0. */
static uint64_t slot_of_call(const struct elf_file *file)
{
    static const char *const names[] = {"PyObject_Call", "PyEval_CallObjectWithKeywords"};
    VEC_FOR (section, &file->sections) {
        if (section->header.sh_type != SHT_RELA || section->header.sh_link >= file->sections.count)
            continue;
        const struct elf_section *symbols = &file->sections.items[section->header.sh_link];
        for (struct cursor entries = section->data; entries.left >= sizeof(Elf64_Rela);) {
            Elf64_Rela relocation;
            cursor_copy(&entries, &relocation, sizeof relocation);
            if (text_is_among(elf_symbol_name(file, symbols, ELF64_R_SYM(relocation.r_info)), names,
                              ARRAY_SIZE(names)))
                return relocation.r_offset;
        }
    }
    return 0;
}

/* Greenlet uses that function only to call a greenlet's `run`, by a stub or straight by the slot.
 */
static bool calls_run(const struct elf_file *file, const struct symbol *function)
{
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    const uint64_t slot = arch ? slot_of_call(file) : 0;
    struct cursor rest = elf_file_bytes_at(file, function->start);
    struct cursor code = cursor_part(&rest, function->end - function->start);
    for (struct instruction instruction; slot && arch->decode(code, &instruction);) {
        cursor_take(&code, instruction.length);
        const uint64_t target = function->end - code.left + (uint64_t)instruction.amount;
        if ((instruction.effect == EFFECT_CALL_INDIRECT && target == slot) ||
            (instruction.effect == EFFECT_CALL &&
             arch->stubs.slot(elf_file_bytes_at(file, target), target) == slot))
            return true;
    }
    return false;
}

bool greenlet_starts_at(struct module *module, uint64_t elf_address)
{
    const struct symbol *named = symtab_find(module_symbols(module), elf_address);
    if (named && is_named_as_first(named->name))
        return true;
    /* It may be stripped or inlined. Calls tell nothing in a binary that holds other code too. */
    const struct symbol *function = symtab_find(module_unwind_ranges(module), elf_address);
    return function && strstr(path_base(module->path), "greenlet") &&
           calls_run(module_binary(module), function);
}

bool greenlet_switches_at(struct module *module, uint64_t elf_address)
{
    const struct symbol *named = symtab_find(module_symbols(module), elf_address);
    const char *found = named ? strstr(named->name, "g_switchstack") : NULL;
    return found && !text_starts_with(found, "g_switchstack_success");
}
