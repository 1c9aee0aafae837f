/* One module's code, and where the rules that are made for it are kept. */
#pragma once

#include "symbol/runtime/runtime.h"
#include "unwind/rule.h"

struct module_code {
    struct module *module;
    const struct elf_file *binary;
    const struct runtime *frame_owner; /* whose own tables describe its frames, or NULL */
    const struct arch *arch;
    struct arena *arena;
};

static inline struct cursor function_bytes(const struct module_code *code,
                                           const struct symbol *function)
{
    struct cursor rest = elf_file_bytes_at(code->binary, function->start);
    return cursor_part(&rest, function->end - function->start);
}
