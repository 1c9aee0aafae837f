/* Rules for code without DWARF unwind data: from a runtime's tables, or from the instructions. */
#pragma once

#include "report/resolve/rules/module_code.h"

/* For both, `pc` is where execution goes on, and `inside` is that or the call before it. */

/* NULL if the address is in no function that a runtime describes. */
const struct unwind_rule *runtime_rule(const struct module_code *code, uint64_t pc,
                                       uint64_t inside);

/* May be NULL. */
const struct unwind_rule *inferred_rule(const struct module_code *code, uint64_t pc,
                                        uint64_t inside);
