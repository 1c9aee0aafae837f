/* Finds the files behind a module. One that is not the recorded build is never returned. */
#pragma once

#include "symbol/elf/elf_file.h"
#include "symbol/find/search.h"

/* The error says why the first of the `paths` would not do. */
MUST_CHECK struct error *locate_binary(const struct search *search, const text_vec *paths,
                                       const struct file_identity *identity,
                                       struct elf_file **binary);

/* A binary whose debug file is sought. */
struct stripped_binary {
    const struct elf_file *file;
    const char *path; /* that it was mapped from */
    const struct file_identity *recorded;
};

/* The best debug file so far. It starts zeroed, and its file is the caller's to destroy. */
struct debug_choice {
    struct elf_file *file;
    bool is_cached;         /* it lies in some cache, so it needs no copy */
    bool saw_another_build; /* in a place where it was sought */
};

/* These improve on the choice if they can: from this machine, from one path, or from a server. */
void locate_debug_file(const struct search *search, const struct stripped_binary *binary,
                       struct debug_choice *choice);
void locate_debug_copy(const struct search *search, const struct stripped_binary *binary,
                       const char *path, struct debug_choice *choice);
void download_debug_file(const struct search *search, const struct stripped_binary *binary,
                         struct debug_choice *choice);

/* The file that dwz moved the common parts of this debug file into, or NULL. */
struct elf_file *locate_common_file(const struct search *search, const struct elf_file *debug_file);

/* Where perf's build-ID cache keeps "elf", "vdso" and so on, or NULL. For the caller to free. */
char *perf_cache_path(const struct build_id *id, const char *name);
