/* The entries of an .eh_frame section, and its search table. */
#pragma once

#include "format/base/cursor.h"

/* Bytes that know their ELF address, since pointers in them may be relative to it. */
struct placed_bytes {
    struct cursor bytes;
    uint64_t address;
};

/* A common information entry: what many functions share. */
struct cie {
    uint64_t code_alignment, return_column;
    int64_t data_alignment;
    uint8_t address_encoding;
    bool has_augmentation, is_signal_frame;
    struct cursor instructions;
};

/* A frame description entry: one function's part. */
struct fde {
    uint64_t start, size; /* ELF addresses */
    struct cursor instructions;
};

/* These take an entry from just past its ID, and return false if it is malformed. */
bool cie_parse(const struct placed_bytes *section, struct cursor in, struct cie *cie);
bool fde_parse(const struct placed_bytes *section, struct cursor in, const struct cie *cie,
               struct fde *fde);

/* From .eh_frame_hdr. */
struct frame_index {
    uint64_t address, section_address;
    struct cursor table; /* empty unless it has the usual encoding */
};

struct frame_index frame_index_parse(const struct placed_bytes *header);

/* The ELF address of the one FDE that may cover this address, or 0. */
uint64_t frame_index_find(const struct frame_index *index, uint64_t elf_address);

/* The start of the function after which it is farthest to the next, and the start of that. */
void frame_index_widest_step(const struct frame_index *index, uint64_t *from, uint64_t *to);

/* Reads the FDE at an ELF address within `section`, and its CIE. */
bool fde_at(const struct placed_bytes *section, uint64_t address, struct cie *cie, struct fde *fde);
