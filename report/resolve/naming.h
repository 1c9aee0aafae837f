/* Gives frames to the locations that stacks have used: each address once, modules in parallel. */
#pragma once

#include "report/resolve/sites.h"

/* `kernel_symbols` must be finished. Also counts the unnamed samples, and says why they are. */
void name_sites(struct sites *sites, const struct symtab *kernel_symbols);
