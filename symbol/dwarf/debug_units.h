/* A module's DWARF, indexed by the addresses that each compilation unit covers. For one thread. */
#pragma once

#include "symbol/dwarf/dwarf_file.h"
#include "symbol/module/module.h"

struct unit_range {
    uint64_t start, end; /* ELF addresses */
    uint64_t reach;      /* the highest end among this range and those before it */
    Dwarf_Die unit;
};

struct debug_units {
    struct module *module;
    struct dwarf_file file;
    struct elf_file *common_file; /* made by dwz */
    struct dwarf_file common;
    VEC(struct unit_range) ranges;
};

/* A module without debug information gives an empty index. Close it even on failure. */
MUST_CHECK struct error *debug_units_open(struct debug_units *units, struct module *module,
                                          enum dwarf_use use);
void debug_units_close(struct debug_units *units);

#define MAX_UNIT_CLAIMS 8

/* The units that claim an address, the likeliest first. They hold its line table. */
struct unit_claims {
    struct unit_range *ranges[MAX_UNIT_CLAIMS];
    size_t count;
    size_t sound_count; /* of the first, whose ranges cut no function */
};

struct unit_claims debug_units_find(const struct debug_units *units, uint64_t elf_address);

/* The unit with the functions: the same, or one split off. False if its .dwo file is missing. */
bool debug_unit_contents(Dwarf_Die *unit, Dwarf_Die *contents);
