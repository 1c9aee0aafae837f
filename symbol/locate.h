/* Finds the files behind a module. One that is not the recorded build is never returned. */
#pragma once

#include "symbol/elf_file.h"

/* The error says why none of the `paths` would do, and what to do about it. */
MUST_CHECK struct error *locate_binary(const text_vec *paths, const struct file_identity *identity,
                                       struct elf_file **binary);

/* The separate debug file of a binary that was mapped from `path`, or NULL. */
struct elf_file *locate_debug_file(const struct elf_file *binary, const char *path);
