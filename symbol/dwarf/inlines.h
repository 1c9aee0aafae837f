/* Which functions, physical and inlined, hold a set of addresses in one unit. */
#pragma once

#include <elfutils/libdw.h>

#include "format/base/vec.h"
#include "symbol/dwarf/code_match.h"

struct scope {
    Dwarf_Die die;
    uint32_t caller;       /* the number of the scope that it is inlined into, or 0 */
    bool is_rejoined_part; /* no call, but more of its caller's own code */
};
typedef VEC(struct scope) scope_vec;

struct scoped_address {
    uint64_t elf_address;
    uint32_t scope;        /* one more than the index of the innermost; 0 if none */
    enum code_match match; /* of the physical function */
    uint64_t range_start;  /* of that function's code around the address */
};

/* Walks the unit once for all the addresses, which are sorted, and fills in the rest. */
void inlines_find(struct module *module, Dwarf_Die *unit, struct scoped_address *addresses,
                  size_t count, scope_vec *scopes);
