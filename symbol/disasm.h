/* Machine code as text, through Capstone. */
#pragma once

#include "format/arch/arch.h"
#include "format/base/arena.h"
#include "format/base/cursor.h"
#include "format/base/error.h"
#include "format/base/vec.h"

struct disassembled {
    uint64_t address;
    const char *text;
    uint64_t target; /* of a direct jump or call, else 0 */
    bool is_call;
};
typedef VEC(struct disassembled) disassembled_vec;

/*
 * Appends the instructions of `code`, which lies at `address`. Their text goes in `arena`; one that
 * Capstone does not know is shown as its bytes.
 */
MUST_CHECK struct error *disassemble(const struct arch *arch, struct cursor code, uint64_t address,
                                     struct arena *arena, disassembled_vec *out);
