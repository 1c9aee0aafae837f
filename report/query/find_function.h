/* From a function's name, as someone would type it, to its frame names in a weighed call tree. */
#pragma once

#include "report/query/calltree.h"

/*
 * The name may lack its scope or template arguments, and may end in "@MODULE". Of several modules
 * that have the whole name, the dearest is taken. Without its title, a name finds all its namesakes
 * there, the dearest first. The error lists what may have been meant.
 */
MUST_CHECK struct error *find_functions(const struct calltree *tree, const char *name,
                                        u32_vec *frame_names);
