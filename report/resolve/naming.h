/* Gives frames to the locations that stacks have used: each address once, modules in parallel. */
#pragma once

#include "report/resolve/sites.h"
#include "report/resolve/threads.h"

/*
 * `kernel_symbols` must be finished. Also counts the unnamed samples, and says why they are. The
 * stacks may be renumbered, in the profile and in `threads`.
 */
void name_sites(struct sites *sites, struct live_threads *threads,
                const struct symtab *kernel_symbols);
