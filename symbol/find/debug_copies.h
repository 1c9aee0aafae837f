/*
 * Keeps separate debug files in the store, since a rebuild or an upgrade replaces them along with
 * their binaries. The recorder copies those that are there at the time. A report copies those that
 * came later, or that it was pointed to; these stand in only for a build that has been replaced.
 */
#pragma once

#include "symbol/find/locate.h"

/* For the recorder. `allowance` is as for cache_make_room. */
void keep_debug_file(const struct stripped_binary *binary, uint64_t *allowance);

/* For a report: from this machine, the store or a server. NULL if there is none. */
struct elf_file *find_debug_file(const struct search *search, const struct stripped_binary *binary);
