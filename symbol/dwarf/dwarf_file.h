/*
 * A libdw handle on an ELF file, for one thread. libdw would inflate every compressed section
 * before answering anything, so it is given a copy with only the sections that the task needs.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbol/elf/elf_file.h"

enum dwarf_use {
    DWARF_FOR_FRAMES,
    DWARF_FOR_NAMES,
};

struct dwarf_file {
    Dwarf *dwarf;
    Elf *elf;
    struct elf_file *inflated;
    const struct elf_file *sections; /* what libdw reads: that copy, or the file itself */
};

/* `file` must outlive the handle. On failure there is nothing to close. */
MUST_CHECK struct error *dwarf_file_open(struct dwarf_file *handle, const struct elf_file *file,
                                         enum dwarf_use use);
void dwarf_file_close(struct dwarf_file *handle);
