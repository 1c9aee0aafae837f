/*
 * Rules from .debug_frame. A linker may leave the entries of discarded functions at address 0, from
 * where they reach over live code. libdw would take them, so that stretch is read here instead.
 */
#pragma once

#include "report/resolve/rules/module_code.h"
#include "symbol/dwarf/dwarf_file.h"

/* A zeroed one has yet to be opened. */
struct debug_frame {
    bool is_sought;
    struct dwarf_file file;
    uint64_t discarded_end; /* an ELF address */
    struct symtab shadowed; /* the live entries before that, with their offsets for ranks */
};

void debug_frame_deinit(struct debug_frame *frame);

/* NULL if there is none. */
const struct unwind_rule *debug_frame_rule(struct debug_frame *frame,
                                           const struct module_code *code, uint64_t elf_address);
