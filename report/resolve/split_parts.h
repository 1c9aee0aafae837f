/*
 * A compiler may split a function into a head, often inlined, and a part that the head calls, such
 * as parse.part.0. That is one call of one function, and stacks must show one frame for it.
 */
#pragma once

#include "report/resolve/sites.h"
#include "report/resolve/threads.h"

/* Notes in `calls` the locations of the module, which has been named, where a head calls its part.
 */
void split_parts_find_calls(struct module_sites *module_sites, struct idmap *calls);

/* The same for the kernel, whose code is not at hand. `parts` are the locations in a part. */
void split_parts_find_kernel_calls(const struct profile *profile, const struct idmap *parts,
                                   struct idmap *calls);

/* Takes the head's frame out of each stack that goes on into the part. Renumbers the stacks. */
void split_parts_join(struct profile *profile, struct live_threads *threads,
                      const struct idmap *calls);
