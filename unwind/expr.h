/* DWARF expressions, as unwind data uses them. */
#pragma once

#include "unwind/frame_state.h"
#include "unwind/rule.h"

/* False if the expression is malformed, runs too long, or needs something that is not known. */
bool expr_evaluate(const struct expr_op *ops, size_t count, const struct frame_state *state,
                   uint64_t cfa, uint64_t *result);
