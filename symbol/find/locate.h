/* Finds the files behind a module. One that is not the recorded build is never returned. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/find/search.h"

/* The error says why the first of the `paths` would not do. */
MUST_CHECK struct error *locate_binary(const struct search *search, const text_vec *paths,
                                       const struct file_identity *identity,
                                       struct elf_file **binary);

/* The separate debug file of a binary that was mapped from `path`, or NULL. */
struct elf_file *locate_debug_file(const struct search *search, const struct elf_file *binary,
                                   const char *path);

/* The file that dwz moved the common parts of this debug file into, or NULL. */
struct elf_file *locate_common_file(const struct search *search, const struct elf_file *debug_file);

/* Where perf's build-ID cache keeps "elf", "vdso" and so on, or NULL. For the caller to free. */
char *perf_cache_path(const struct build_id *id, const char *name);
