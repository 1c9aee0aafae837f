/*
 * Copies of recorded binaries, by build ID, for when the originals are gone. An entry appears whole
 * or not at all, so any number of processes may use the store at once.
 */
#pragma once

#include "format/base/error.h"
#include "format/event/build_id.h"

/* Where the copy of this binary would be, for the caller to free. NULL if there is no store. */
char *store_path(const struct file_identity *identity, const char *original_path);

/* Copies the open file unless the store has it, and drops the least recently used beyond the cap.
 * `allowance` is as for cache_make_room.
 */
MUST_CHECK struct error *store_add(int fd, const struct file_identity *identity,
                                   const char *original_path, uint64_t *allowance);

bool store_exists(void);
