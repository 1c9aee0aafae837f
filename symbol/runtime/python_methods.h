/* The C functions that a Python interpreter offers to scripts, which stripping leaves listed. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/elf/symtab.h"

/*
 * Fills and finishes `methods` with their names in Python, such as "re.Pattern.sub". A function
 * that serves several types gets the last part alone, and one that has several names an empty one.
 */
void python_methods_load(struct symtab *methods, const struct elf_file *file,
                         const struct symtab *unwind_ranges);
