/* From a symbol to the name that a programmer wrote. */
#pragma once

#include <stdbool.h>

#include "format/base/buf.h"

/*
 * Appends the demangled, qualified name, without parameter lists, symbol versions, Rust hashes or
 * the suffixes that compilers give to copies and parts of a function.
 */
void demangle(const char *symbol, struct buf *out);

/* Appends a name of C++ or D with all its parameter lists. False, adding nothing, for others. */
bool demangle_signature(const char *symbol, struct buf *out);

/* Whether it begins as the symbols of C++, Rust, D or OCaml do. */
bool is_mangled(const char *symbol);

/* Whether it names a part that a compiler has split off a function, for the rest to call. */
bool is_split_part(const char *symbol);
