/* Binaries that are mapped from inside a larger file, such as a zip or a program with a payload. */
#pragma once

#include "symbol/elf/elf_file.h"

/*
 * The binary in `archive` whose code a mapping from `file_offset` on shows, or NULL. It starts on a
 * page boundary, as it could not be mapped otherwise.
 */
struct elf_file *archive_find_binary(const char *archive, uint64_t file_offset);

/* Its name in a zip or tar file, or else its offset. For the caller to free. */
char *archive_name_of(const struct elf_file *member);
