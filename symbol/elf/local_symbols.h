/* The source files of static functions, as a symbol table names them. A zeroed table is empty. */
#pragma once

#include "format/base/strtab.h"
#include "symbol/elf/elf_file.h"
#include "symbol/elf/symtab.h"

struct local_symbols {
    struct strtab files;
    struct idmap file_of_symbol;
};

void local_symbols_deinit(struct local_symbols *locals);

/* Does nothing if `file` is NULL, or the table has been filled from another. */
void local_symbols_load(struct local_symbols *locals, const struct elf_file *file);

/* "util.c", or "util.c#2" for the second unit of that name. NULL unless the symbol is static. */
const char *local_symbol_file(const struct local_symbols *locals, const struct symbol *symbol);
