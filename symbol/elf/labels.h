/* Functions from the symbols that have no size, which is how assembly leaves most of its own. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/elf/symtab.h"

/* The ranks of an ELF file's symbols. */
enum symbol_rank {
    RANK_PLACE, /* a label whose name says that it is local to a function, as "blur.row" does */
    RANK_LABEL, /* any other that has no type, and that only its own object file could use */
    RANK_LOCAL,
    RANK_EXPORTED,
    RANK_STUB, /* over the linker's own "name$plt" */
};

/*
 * Pushes to the finished table `functions` those of `labels` that begin a function. Each label
 * comes with the end of its section. In a stripped binary, hidden code may follow without a sign.
 */
void labels_add_functions(struct symtab *functions, struct symtab *labels,
                          const struct symtab *unwind_ranges, const struct elf_file *binary,
                          bool is_stripped);
