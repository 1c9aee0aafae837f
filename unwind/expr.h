/* DWARF expressions, as unwind data uses them. */
#pragma once

#include "format/base/cursor.h"
#include "unwind/frame_state.h"
#include "unwind/rule.h"

/* Decodes one that only computes and loads. Returns the number of operations, or 0 for any other.
 */
size_t expr_decode(struct cursor in, struct expr_op *ops, size_t capacity);

/* False if the expression is malformed, runs too long, or needs something that is not known. */
bool expr_evaluate(const struct expr_op *ops, size_t count, const struct frame_state *state,
                   uint64_t cfa, uint64_t *result);
