/*
 * The rows of one unit's line table. libdw sorts them all into one list, in which those of
 * discarded or folded code mix with the live ones; here each sequence stays apart.
 */
#pragma once

#include "symbol/dwarf/dwarf_file.h"

struct line_row {
    uint64_t elf_address;
    uint32_t file, line; /* the file by its number in the unit's list */
};

struct line_sequence {
    uint64_t start, end;
    uint64_t reach; /* the highest end among this sequence and those before it */
    size_t first_row, row_count;
};

struct line_table {
    VEC(struct line_row) rows;
    VEC(struct line_sequence) sequences;
};

/* What tells a function's sequence from others at the same addresses. Zeroed if not known. */
struct line_hint {
    uint64_t start; /* of the function's code around the address */
    uint32_t declared_line;
};

/* Fills a zeroed table, as far as the unit's can be read. */
void line_table_load(struct line_table *table, const struct dwarf_file *file, Dwarf_Die *unit);
void line_table_deinit(struct line_table *table);

/* NULL if no sequence holds the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t elf_address,
                                       struct line_hint hint);
