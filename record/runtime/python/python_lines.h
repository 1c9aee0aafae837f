/* CPython's three encodings of line tables. */
#pragma once

#include "format/base/cursor.h"

/* The line of the instruction at a byte offset in the code, or 0 if it has none. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint64_t offset);
