/* The names of functions that DWARF describes. A zeroed cache is empty. */
#pragma once

#include <elfutils/libdw.h>

#include "format/base/buf.h"
#include "format/base/idmap.h"

struct die_names {
    struct idmap children; /* of the scopes that have been searched, by their address in memory */
};

void die_names_deinit(struct die_names *names);

/* The mangled name, or else the plain one, or NULL. Borrowed from libdw. */
const char *die_system_name(Dwarf_Die *function);

/* The entry that stands inside the function's namespace or class: the same for all its copies. */
Dwarf_Die die_declaration(Dwarf_Die die);

/* Appends the name as sprof shows it. */
void die_add_name(struct die_names *names, Dwarf_Die *function, struct buf *out);

/* Finds the class that the function is a member of. */
bool die_enclosing_type(struct die_names *names, Dwarf_Die *function, Dwarf_Die *type);

/* Whether the symbol is spelled in a way that would part the function from its inlined copies. */
bool die_names_better(Dwarf_Die *function, const char *symbol);
