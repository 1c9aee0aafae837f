/*
 * Copies of recorded binaries and their debug files, for when the originals are gone. An entry
 * appears whole or not at all, so any number of processes may use the store at once. A name is
 * only where to look: whoever reads an entry checks it as they would any other file.
 */
#pragma once

#include "symbol/elf/elf_file.h"

/* A binary has one of these names. Try them in this order, as an entry may move to the second. */
enum store_name {
    STORE_LONG_NAME,  /* with its digests */
    STORE_SHORT_NAME, /* its build ID alone, for the first binary to come with that ID */
    STORE_NAME_COUNT,
};

/* Where the copy of this binary would be, for the caller to free. NULL if there is no store. */
char *store_path(const struct file_identity *identity, const char *original_path,
                 enum store_name name);

/*
 * Copies the open file unless the store has it, and drops the least recently used beyond the cap.
 * `allowance` is as for cache_make_room.
 */
MUST_CHECK struct error *store_add(int fd, const struct file_identity *identity,
                                   const char *original_path, uint64_t *allowance);

enum stored_debug_file {
    STORED_BY_RECORDER,
    STORED_BY_REPORT,
    STORED_COMMON_FILE, /* of dwz; it goes by its own build ID */
};

/* As store_path, for the debug file of the binary with this build ID and these digests. */
char *store_debug_path(const struct build_id *id, const struct digests *digests,
                       enum stored_debug_file kind);

/* Copies a debug file to such a path, unless it is too large or there is no room. */
void store_add_debug_file(const struct elf_file *file, const char *path, uint64_t *allowance);

/* Marks an entry as used. False if there is none. */
bool store_touch(const char *path);

/* Whether anything is to be added to it. */
bool store_is_on(void);

bool store_exists(void);
bool store_holds(const char *path);
