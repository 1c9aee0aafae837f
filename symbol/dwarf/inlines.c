#include "symbol/dwarf/inlines.h"

#include <dwarf.h>

#include "symbol/dwarf/die_names.h"

#define MAX_NESTING 1024

struct scope_search {
    struct module *module;
    struct scoped_address *addresses;
    size_t count;
    scope_vec *scopes;
    bool thorough; /* also look inside functions and types that hold none of the addresses */
};

/*
 * Makes the function the innermost scope of the addresses in it: those of its caller if it is
 * inlined, and else those that no function matches as well. Returns its number, or 0.
 */
static uint32_t claim_addresses(struct scope_search *search, Dwarf_Die *function, uint32_t caller)
{
    uint32_t number = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
        if (start == 0) /* where linkers leave the functions that they discard */
            continue;
        size_t i = count_keys_up_to(search->addresses, search->count, sizeof *search->addresses,
                                    offsetof(struct scoped_address, elf_address), start - 1);
        if (i == search->count || search->addresses[i].elf_address >= end)
            continue;
        const enum code_match match =
            caller ? MATCH_NONE : code_match_function(search->module, function, start, end);
        for (; i < search->count && search->addresses[i].elf_address < end; i++) {
            struct scoped_address *address = &search->addresses[i];
            if (caller ? address->scope != caller : address->match >= match)
                continue;
            if (!number) {
                VEC_PUSH(search->scopes, {.die = *function, .caller = caller});
                number = (uint32_t)search->scopes->count;
            }
            address->scope = number;
            if (!caller) {
                address->match = match;
                address->range_start = start;
            }
        }
    }
    return number;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

/*
 * GCC may inline the part that it split off a function back into the rest. That reads as a call of
 * the function to itself, but from the very place where it is declared, or from nowhere.
 */
static bool is_rejoined_part(Dwarf_Die *inlined, Dwarf_Die *caller)
{
    if (die_declaration(*inlined).addr != die_declaration(*caller).addr)
        return false;
    const Dwarf_Word line = number_of(inlined, DW_AT_call_line);
    return !line ||
           (line == number_of(inlined, DW_AT_decl_line) &&
            number_of(inlined, DW_AT_call_column) == number_of(inlined, DW_AT_decl_column) &&
            number_of(inlined, DW_AT_call_column));
}

static void visit_children(struct scope_search *search, Dwarf_Die *parent, uint32_t scope,
                           int depth)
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
            if (inner)
                search->scopes->items[inner - 1].is_rejoined_part =
                    is_rejoined_part(&die, &search->scopes->items[scope - 1].die);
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

void inlines_find(struct module *module, Dwarf_Die *unit, struct scoped_address *addresses,
                  size_t count, scope_vec *scopes)
{
    struct scope_search search = {
        .module = module, .addresses = addresses, .count = count, .scopes = scopes};
    visit_children(&search, unit, 0, 0);
    /* Lambdas and local classes are described inside the function or type that declares them. */
    for (size_t i = 0; i < count; i++)
        search.thorough |= !addresses[i].scope;
    if (search.thorough)
        visit_children(&search, unit, 0, 0);
}
