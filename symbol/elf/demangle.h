/* From a symbol to the name that a programmer wrote. */
#pragma once

#include "format/base/buf.h"

/*
 * Appends the demangled, qualified name, without parameter lists, symbol versions, Rust hashes or
 * the suffixes that compilers give to copies and parts of a function.
 */
void demangle(const char *symbol, struct buf *out);

/* Appends a C++ name with all its parameter lists. False, adding nothing, for any other symbol. */
bool demangle_signature(const char *symbol, struct buf *out);
