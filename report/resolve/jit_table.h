/* What JITs called their code, by process, address and time. A zeroed table is empty. */
#pragma once

#include "format/base/strtab.h"
#include "format/event/event.h"

struct jit_symbol {
    uint64_t start, end, since;
    const char *name;
    uint32_t pid;
};

struct jit_table {
    VEC(struct jit_symbol) symbols;
    struct strtab names;
    struct idmap
        buckets; /* by process and stretch of addresses: the indexes of the symbols there */
};

void jit_table_deinit(struct jit_table *table);
/* Keeps only the code that the processes in `pids` still have, and renumbers the symbols. */
void jit_table_prune(struct jit_table *table, const struct idmap *pids);
void jit_table_add(struct jit_table *table, uint32_t pid, const struct symbol_event *symbol);

/*
 * One more than the index of the symbol that held the address at that time, or 0. Where none had
 * yet, it is the first that did later, since a runtime may list its code only at the end.
 */
uint32_t jit_table_find(const struct jit_table *table, uint32_t pid, uint64_t address,
                        uint64_t time);
