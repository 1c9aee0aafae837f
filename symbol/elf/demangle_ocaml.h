/* The symbols of OCaml's native compiler. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"
#include "format/base/idmap.h"
#include "format/base/strtab.h"
#include "symbol/elf/symtab.h"

bool is_ocaml_symbol(const char *symbol);

/* Appends the name under its modules, with its number. False if it is not a symbol of OCaml. */
bool demangle_ocaml(const char *symbol, struct buf *out);

/* How many functions of one binary have each name. A zeroed one is empty. */
struct ocaml_names {
    bool is_counted;
    struct strtab stems;
    struct idmap counts;
};

void ocaml_names_deinit(struct ocaml_names *names);

/* The length of the number that ends the symbol, or 0 if only that tells it from another. */
size_t ocaml_needless_length(struct ocaml_names *names, const struct symtab *symbols,
                             const char *symbol);
