/* Processes and their descendants. */
#pragma once

#include "format/base/vec.h"

/* Appends the descendants of those in the list, each once, and leaves out sprof and its own. */
void family_add_descendants(u32_vec *pids);

/* Of the processes, those that live, and whose parent is not among them. */
void family_find_eldest(const u32_vec *pids, u32_vec *eldest);
