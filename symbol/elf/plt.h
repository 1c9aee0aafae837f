/* Names for the stubs through which a binary calls others. They have no symbols. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/elf/symtab.h"

/* Pushes a "name@plt" to `stubs` for each, kept in `names`. `functions` names ifunc targets. */
void plt_list_stubs(const struct elf_file *file, const struct symtab *functions,
                    const struct symtab *unwind_ranges, struct arena *names, struct symtab *stubs);
