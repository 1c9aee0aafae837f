/* Rules through libdw: those of .debug_frame, and those of .eh_frame that simple_cfi declines. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rule.h"

/* NULL if the table is NULL, or has nothing usable for the address. The rule lives in `arena`. */
const struct unwind_rule *cfi_rule(Dwarf_CFI *table, uint64_t elf_address, const struct arch *arch,
                                   struct arena *arena);
