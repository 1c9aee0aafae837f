/*
 * Whether debug information describes the code that is really at its addresses. That of discarded
 * code stays in the file, often with addresses that live code has too; and where equal functions
 * were folded into one, several names and several descriptions may share an address.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbol/module/module.h"

/* From worst to best. */
enum code_match {
    MATCH_NONE,
    MATCH_POSSIBLE,  /* nothing speaks against it */
    MATCH_EXTENT,    /* a symbol or an unwind entry has just these addresses */
    MATCH_RESEMBLES, /* from here on, the name fits too */
    MATCH_ALIAS,     /* another symbol than the one that is shown there has its name */
    MATCH_SYMBOL,
};

/* For one of the function's ranges of ELF addresses. */
enum code_match code_match_function(struct module *module, Dwarf_Die *function, uint64_t start,
                                    uint64_t end);

/* Whether the range begins or ends in the middle of a function, as a live unit's seldom does. */
bool code_range_cuts_function(struct module *module, uint64_t start, uint64_t end);

/*
 * Whether the symbol, which does not have the function's name, is that of another function that was
 * folded into it. If not, it is a second name for the function, as malloc is for __libc_malloc.
 */
bool code_is_folded(struct module *module, Dwarf_Die *function, const struct symbol *symbol);

/* The symbol at that one's address that has the function's name, or NULL. */
const char *code_alias_of(struct module *module, Dwarf_Die *function, const struct symbol *symbol);
