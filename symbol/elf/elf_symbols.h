/* Function symbols from ELF files, by ELF address. The names are borrowed from the files. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/elf/symtab.h"

/*
 * Fills and finishes `table` from the symbol tables of `count` files that describe one binary,
 * the binary itself first; the others may be NULL. `unwind_ranges` bound symbols that lack a size.
 */
void elf_symbols_load(struct symtab *table, const struct elf_file *const *files, size_t count,
                      const struct symtab *unwind_ranges);
