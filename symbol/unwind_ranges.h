/* The extent of each function according to .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbol/elf_file.h"
#include "symbol/symtab.h"

/* Fills and finishes `ranges` with nameless symbols, by ELF address. */
void unwind_ranges_load(struct symtab *ranges, const struct elf_file *file);
