/* Digests of the parts of a binary that tell one build from another. */
#pragma once

#include "symbol/elf/elf_file.h"

/* Recordings hold these, so the way that they are taken cannot change: see docs/file-format.md. */
struct digests elf_digests(const struct elf_file *file);

/* The same, but only of the symbols and the DWARF, which are all that a debug file holds. */
struct digests elf_name_digests(const struct elf_file *file);

/* Of some bytes: all of a small stretch, and samples of a large one. */
uint32_t sampled_checksum(uint32_t crc, struct cursor bytes);
