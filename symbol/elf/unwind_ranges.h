/* The extent of each function according to .eh_frame, which stripping leaves in place. */
#pragma once

#include "format/eh_frame.h"
#include "symbol/elf/elf_file.h"
#include "symbol/elf/symtab.h"

/* Fills and finishes `ranges` with nameless symbols, by ELF address. */
void unwind_ranges_load(struct symtab *ranges, const struct elf_file *file);

struct placed_bytes unwind_section_of(const struct elf_file *file);
struct frame_index frame_index_of(const struct elf_file *file);

enum frame_search {
    FRAME_FOUND,
    FRAME_ABSENT,
    FRAME_UNKNOWN, /* there is no index, or the entry is of an unusual form */
};

enum frame_search fde_find(const struct elf_file *file, const struct frame_index *index,
                           uint64_t elf_address, struct cie *cie, struct fde *fde);
