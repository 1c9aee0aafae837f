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

/* The name of entry `index` in a symbol-table section, or "". */
const char *elf_symbol_name(const struct elf_file *file, const struct elf_section *symbols,
                            uint64_t index);

/*
 * The ELF address of a symbol that the file defines, or 0. It is quick enough to ask of every
 * file: of symbols that are not exported, it finds only those in a program of moderate size.
 */
uint64_t elf_symbol_address(const struct elf_file *file, const char *name);
