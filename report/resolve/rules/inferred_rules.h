/* Rules for code without DWARF unwind data: from a runtime's tables, or from the instructions. */
#pragma once

#include "report/resolve/rules/module_code.h"

/* `pc` is where execution goes on, and `inside` is that or the call before it. */

/* NULL if the address is in no function that a runtime describes. */
const struct unwind_rule *runtime_rule(const struct module_code *code, uint64_t pc,
                                       uint64_t inside);

/* May be NULL. */
const struct unwind_rule *inferred_rule(const struct module_code *code, uint64_t pc,
                                        uint64_t inside);

/* NULL unless the code both before and after `pc` shows the return address in the link register. */
const struct unwind_rule *link_register_rule(const struct module_code *code,
                                             const struct symbol *function, uint64_t pc);
