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

/* No other function of greenlet calls an object with a tuple and a dictionary. */
static bool calls_run(struct module *module, const struct symbol *function)
{
    static const char *const stubs[] = {"PyObject_Call@plt", "PyEval_CallObjectWithKeywords@plt"};
    const struct elf_file *file = module_binary(module);
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    struct cursor rest = elf_file_bytes_at(file, function->start);
    struct cursor code = cursor_part(&rest, function->end - function->start);
    for (struct instruction instruction; arch && arch->decode(code, &instruction);) {
        cursor_take(&code, instruction.length);
        const struct symbol *callee =
            instruction.effect == EFFECT_CALL
                ? symtab_find(module_symbols(module),
                              function->end - code.left + (uint64_t)instruction.amount)
                : NULL;
        if (callee && text_is_among(callee->name, stubs, ARRAY_SIZE(stubs)))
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
    return function && strstr(path_base(module->path), "greenlet") && calls_run(module, function);
}

bool greenlet_switches_at(struct module *module, uint64_t elf_address)
{
    const struct symbol *named = symtab_find(module_symbols(module), elf_address);
    const char *found = named ? strstr(named->name, "g_switchstack") : NULL;
    return found && !text_starts_with(found, "g_switchstack_success");
}
