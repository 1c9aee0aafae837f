/* Rules for code that has no DWARF unwind data: from Go's table, or from the instructions
 * themselves. */
#pragma once

#include "report/resolve/rules/module_code.h"

/* NULL if the address is not in a Go function. */
const struct unwind_rule *go_rule(const struct module_code *code, uint64_t elf_address);

/* `pc` is where execution goes on, and `inside` is that or the call before it. May be NULL. */
const struct unwind_rule *inferred_rule(const struct module_code *code, uint64_t pc,
                                        uint64_t inside);
