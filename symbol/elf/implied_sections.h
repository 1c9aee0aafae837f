/* The sections that a file without section headers must have had, by its program headers. */
#pragma once

#include <elf.h>

#include "format/base/cursor.h"
#include "format/base/vec.h"

struct implied_section {
    const char *name;
    Elf64_Shdr header; /* it lies within the image */
};
typedef VEC(struct implied_section) implied_section_vec;

/*
 * Lists section 0, a .text, .rodata or .data for each whole segment, and the tables that the
 * dynamic segment leads to, under their usual names. Symbols do not know these sections' numbers.
 */
void implied_sections_list(struct cursor image, const Elf64_Phdr *segments, size_t segment_count,
                           implied_section_vec *sections);
