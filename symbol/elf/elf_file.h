/* A 64-bit little-endian ELF file in memory. Once open it is constant, so threads may share it. */
#pragma once

#include <libelf.h>

#include "format/base/cursor.h"
#include "format/base/error.h"
#include "format/base/vec.h"
#include "format/event/file_identity.h"

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    struct cursor data; /* empty if the file does not hold it */
};

struct elf_file {
    char *path;
    int fd; /* -1 for an image that never was a file */
    struct cursor image;
    struct cursor whole_file;      /* more than the image, if that lies in an archive */
    struct file_identity identity; /* without digests */
    Elf64_Ehdr header;
    VEC(Elf64_Phdr) segments;
    VEC(struct elf_section) sections;
    bool has_implied_sections; /* it has no section headers */
};

#define NOT_ELF_MESSAGE "is not a 64-bit ELF file"

/* The error's code is ENOEXEC if the file is not such an ELF file. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **file);

/* The same for one that starts at `offset` of a larger file, unless that is 0. */
MUST_CHECK struct error *elf_file_open_at(const char *path, uint64_t offset,
                                          struct elf_file **file);

/* The same from a descriptor, which stays the caller's. NULL on failure, or if it is -1. */
struct elf_file *elf_file_reopen(int fd, uint64_t offset);

/* Takes over `bytes`, which came from malloc, even on failure. */
MUST_CHECK struct error *elf_file_adopt(const char *name, uint8_t *bytes, size_t size,
                                        struct elf_file **file);
void elf_file_destroy(struct elf_file *file);

/* Whether it has been written to since it was opened. What was read is then not to be trusted. */
bool elf_file_has_changed(const struct elf_file *file);

/* A new libelf handle for one thread, to be ended before the file is destroyed. May be NULL. */
Elf *elf_file_handle(const struct elf_file *file);

/* NULL unless the file holds contents for a section of this name. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* The same for ".debug_info" and its like, given as "info": these have an older name too. */
const struct elf_section *elf_file_debug_section(const struct elf_file *file, const char *suffix);

/* Whether its DWARF is compressed, or has been through dwz with other files. */
bool elf_file_has_packed_dwarf(const struct elf_file *file);

static inline bool elf_segment_is_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

/* Failed if the file does not hold them all. */
struct cursor elf_file_segment_bytes(const struct elf_file *file, const Elf64_Phdr *segment);

bool elf_file_address_of(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_address);

/* The loaded bytes from an address to the end of its segment. Failed if there are none. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t elf_address);
