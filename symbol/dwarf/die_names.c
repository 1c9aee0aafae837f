#include "symbol/dwarf/die_names.h"

#include <dwarf.h>

#include "format/base/text.h"
#include "symbol/elf/demangle.h"

/* Bounds the nesting of scopes and chains of references, which a damaged file can make endless. */
#define MAX_STEPS 16

struct child {
    uint64_t offset;
    Dwarf_Die die;
};
typedef VEC(struct child) child_vec;

void die_names_deinit(struct die_names *names)
{
    IDMAP_FOR (entry, &names->children) {
        child_vec *children = entry->pointer;
        VEC_FREE(children);
        free(children);
    }
    idmap_deinit(&names->children);
}

static const char *linkage_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) ||
        dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
        return dwarf_formstring(&attribute);
    return NULL;
}

const char *die_system_name(Dwarf_Die *function)
{
    const char *name = linkage_name(function);
    return name ? name : dwarf_diename(function);
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    for (int step = 0; step < MAX_STEPS; step++) {
        Dwarf_Attribute reference;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &reference) &&
             !dwarf_attr(&die, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &target))
            break;
        die = target;
    }
    return die;
}

/* DWARF has no links to parents, so the way down is found by offsets. */
static bool child_toward(struct die_names *names, Dwarf_Die *scope, uint64_t offset)
{
    child_vec *children = idmap_get_pointer(&names->children, (uintptr_t)scope->addr);
    if (!children) {
        children = NEW(child_vec);
        idmap_put_pointer(&names->children, (uintptr_t)scope->addr, children);
        Dwarf_Die die;
        for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die))
            VEC_PUSH(children, {dwarf_dieoffset(&die), die});
    }
    const size_t number = VEC_COUNT_UP_TO(children, offset, offset);
    if (!number || children->items[number - 1].offset == offset)
        return false;
    *scope = children->items[number - 1].die;
    return true;
}

bool die_enclosing_type(struct die_names *names, Dwarf_Die *function, Dwarf_Die *type)
{
    Dwarf_Die declaration = die_declaration(*function);
    if (!dwarf_diecu(&declaration, type, NULL, NULL))
        return false;
    const uint64_t offset = dwarf_dieoffset(&declaration);
    for (int step = 0; step < MAX_STEPS && child_toward(names, type, offset); step++)
        continue;
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool has_scoped_names(Dwarf_Die *unit)
{
    switch (dwarf_srclang(unit)) {
    case DW_LANG_C:
    case DW_LANG_C89:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case DW_LANG_Ada83: /* from here on, a name holds its scopes already */
    case DW_LANG_Ada95:
    case DW_LANG_Go:
        return false;
    default:
        return true;
    }
}

static bool is_fortran(Dwarf_Die *unit)
{
    switch (dwarf_srclang(unit)) {
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return true;
    default:
        return false;
    }
}

bool die_names_better(Dwarf_Die *function, const char *symbol)
{
    const char *plain = dwarf_diename(function);
    if (!plain)
        return false;
    /* GCC numbers the symbols of nested functions. */
    if (text_starts_with(symbol, plain) && symbol[strlen(plain)] == '.')
        return true;
    Dwarf_Die declaration = die_declaration(*function), unit;
    return dwarf_diecu(&declaration, &unit, NULL, NULL) && is_fortran(&unit);
}

static void add_name(struct die_names *names, Dwarf_Die *function, int depth, struct buf *out);

static void add_scopes(struct die_names *names, Dwarf_Die *function, int depth, struct buf *out)
{
    Dwarf_Die declaration = die_declaration(*function), scope;
    if (!dwarf_diecu(&declaration, &scope, NULL, NULL) || !has_scoped_names(&scope))
        return;
    const size_t start = out->size;
    const uint64_t offset = dwarf_dieoffset(&declaration);
    for (int step = 0; step < MAX_STEPS && child_toward(names, &scope, offset); step++) {
        const int tag = dwarf_tag(&scope);
        const char *name = dwarf_diename(&scope);
        if (tag == DW_TAG_lexical_block)
            continue;
        if (tag == DW_TAG_subprogram) {
            out->size = start;
            add_name(names, &scope, depth + 1, out);
        } else if (tag == DW_TAG_namespace) {
            buf_add_text(out, name ? name : "(anonymous namespace)");
        } else {
            buf_add_text(out, name ? name : "{unnamed type}");
        }
        buf_add_text(out, "::");
    }
}

static void add_name(struct die_names *names, Dwarf_Die *function, int depth, struct buf *out)
{
    const char *mangled = linkage_name(function);
    const char *plain = dwarf_diename(function);
    /* In C, a linkage name is an internal alias such as __GI_malloc. */
    if (mangled && (!plain || is_mangled(mangled))) {
        demangle(mangled, out);
    } else if (plain) {
        if (depth < 4)
            add_scopes(names, function, depth, out);
        buf_add_text(out, plain);
    }
}

void die_add_name(struct die_names *names, Dwarf_Die *function, struct buf *out)
{
    add_name(names, function, 0, out);
}
