#include "symbol/dwarf/inlines.h"

#include <dwarf.h>

#define MAX_NESTING 1024

struct search {
    struct scoped_address *addresses;
    size_t count;
    scope_vec *scopes;
    bool thorough; /* also look inside functions and types that hold none of the addresses */
};

/* Makes the function the innermost scope of the addresses in it. Returns its number, or 0. */
static uint32_t claim_addresses(struct search *search, Dwarf_Die *function, uint32_t caller)
{
    uint32_t number = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
        if (start == 0) /* where linkers leave the functions that they discard */
            continue;
        size_t i = count_keys_up_to(search->addresses, search->count, sizeof *search->addresses,
                                    offsetof(struct scoped_address, elf_address), start - 1);
        for (; i < search->count && search->addresses[i].elf_address < end; i++) {
            if (search->addresses[i].scope != caller)
                continue;
            if (!number) {
                VEC_PUSH(search->scopes, {*function, caller});
                number = (uint32_t)search->scopes->count;
            }
            search->addresses[i].scope = number;
        }
    }
    return number;
}

static void visit_children(struct search *search, Dwarf_Die *parent, uint32_t scope, int depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING)
        return;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        uint32_t inner = scope;
        bool descend = false;
        switch (tag) {
        case DW_TAG_subprogram:
            inner = claim_addresses(search, &die, 0);
            descend = inner || search->thorough;
            break;
        case DW_TAG_inlined_subroutine:
            inner = scope ? claim_addresses(search, &die, scope) : 0;
            descend = inner;
            break;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
            descend = true;
            break;
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            descend = search->thorough;
            break;
        default:
            break;
        }
        if (descend)
            visit_children(search, &die, inner, depth + 1);
    }
}

void inlines_find(Dwarf_Die *unit, struct scoped_address *addresses, size_t count,
                  scope_vec *scopes)
{
    struct search search = {.addresses = addresses, .count = count, .scopes = scopes};
    visit_children(&search, unit, 0, 0);
    /* Lambdas and local classes are described inside the function or type that declares them. */
    for (size_t i = 0; i < count; i++)
        search.thorough |= !addresses[i].scope;
    if (search.thorough)
        visit_children(&search, unit, 0, 0);
}
