/* Single symbols of an ELF file, by index or by name. The names are borrowed from the file. */
#pragma once

#include "symbol/elf/elf_file.h"

/* Zeros if the table has no such entry. */
Elf64_Sym elf_symbol_at(const struct elf_section *symbols, uint64_t index);

/* The index in .dynsym of a symbol that the file defines, or 0. */
uint64_t elf_exported_index(const struct elf_file *file, const char *name);

/* The name of an entry of a symbol-table section, or "". */
const char *elf_name_of(const struct elf_file *file, const struct elf_section *symbols,
                        const Elf64_Sym *symbol);

/* The same for entry `index`. */
const char *elf_symbol_name(const struct elf_file *file, const struct elf_section *symbols,
                            uint64_t index);

/* The variable that holds the address, and where it starts; or NULL. It reads every symbol. */
const char *elf_variable_at(const struct elf_file *file, uint64_t elf_address, uint64_t *start);

/*
 * A symbol that the file defines, or zeros. It is quick enough to ask of every file: of symbols
 * that are not exported, it finds only those in a program of moderate size.
 */
Elf64_Sym elf_symbol_named(const struct elf_file *file, const char *name);

/* The ELF address of the same. */
uint64_t elf_symbol_address(const struct elf_file *file, const char *name);
