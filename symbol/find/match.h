/* Whether a file that was found is of the build that was recorded. */
#pragma once

#include "symbol/elf/elf_file.h"

/* From the worst to the best. */
enum match {
    MATCH_NONE,
    MATCH_TWIN,   /* the same code, with more or less stripped from it */
    MATCH_LIKELY, /* the same build ID and size, in a recording that says no more */
    MATCH_SAME,
};

/* A copy in the store has a time of its own. */
enum match match_binary(const struct elf_file *file, const struct file_identity *recorded,
                        bool is_stored);

/* What a binary says of its separate debug file. */
struct debug_link {
    const char *name; /* NULL if it says nothing; borrowed from the binary */
    uint32_t checksum;
};

struct debug_link debug_link_of(const struct elf_file *binary);

bool has_names(const struct elf_file *file);

/*
 * Whether `file` holds the names of `binary`, which was recorded with these digests. It may be
 * an unstripped copy. `is_beside` says that it lies where a rebuild would have put its own.
 */
bool match_debug_file(const struct elf_file *file, const struct elf_file *binary,
                      const struct digests *recorded, bool is_beside);
