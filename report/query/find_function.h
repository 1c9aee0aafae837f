/* From a function's name, as someone would type it, to its frame name in a weighed call tree. */
#pragma once

#include "report/query/calltree.h"

/*
 * The name may lack its scope or template arguments, and may end in "@MODULE". Of several that
 * have the whole name, the dearest is taken. The error lists what may have been meant.
 */
MUST_CHECK struct error *find_function(const struct calltree *tree, const char *name,
                                       uint32_t *frame_name);
