/* Places where the unwind data of common system libraries is wrong, on CPUs with a link register.
 */
#pragma once

#include "report/resolve/rules/module_code.h"

/* `pc` is where execution goes on, and `recorded` its rule. Nearly always returns that. */
const struct unwind_rule *repaired_rule(const struct module_code *code, uint64_t pc,
                                        const struct unwind_rule *recorded);
