/*
 * Rules from the call frame instructions that compilers write for ordinary functions. libdw knows
 * them all, but takes ten times as long, and for some large libraries first indexes every function.
 */
#pragma once

#include "format/base/vec.h"
#include "format/eh_frame.h"
#include "unwind/rule.h"

/* NULL if the entry uses anything less usual. The rule lives in `arena`. */
const struct unwind_rule *simple_cfi_rule(const struct cie *cie, const struct fde *fde,
                                          uint64_t elf_address, const struct arch *arch,
                                          struct arena *arena);

struct cfa_expression {
    uint64_t start, end; /* ELF addresses */
    struct cursor bytes;
};
typedef VEC(struct cfa_expression) cfa_expression_vec;

/* Appends the stretches of the function where an expression gives the CFA. */
void simple_cfi_list_expressions(const struct cie *cie, const struct fde *fde,
                                 cfa_expression_vec *found);
