/* Rules from .eh_frame and .debug_frame, through libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rule.h"

/* NULL if the table is NULL, or has nothing usable for the address. The rule lives in `arena`. */
const struct unwind_rule *cfi_rule(Dwarf_CFI *table, uint64_t elf_address, const struct arch *arch,
                                   struct arena *arena);
