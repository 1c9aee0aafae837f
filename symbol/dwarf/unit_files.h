/*
 * The source files that units refer to by number. Only the header of a line table is read, where
 * libdw would decode and sort all its rows. A zeroed cache is empty.
 */
#pragma once

#include "format/base/strtab.h"
#include "symbol/dwarf/dwarf_file.h"

struct unit_files {
    struct idmap tables; /* by the address of a unit's entry in memory */
    struct strtab paths;
};

void unit_files_deinit(struct unit_files *files);

/*
 * The path of a file of `owner`, a unit in `holder`, or NULL. It lives as long as the cache. If
 * the owner does not say where it was compiled, `user` is asked.
 */
const char *unit_file(struct unit_files *files, const struct dwarf_file *holder, Dwarf_Die *owner,
                      Dwarf_Die *user, uint64_t number);

/* The same, joined only to its own folder and not simplified. No two units share the pointer. */
const char *unit_file_as_listed(struct unit_files *files, const struct dwarf_file *holder,
                                Dwarf_Die *unit, uint64_t number);
