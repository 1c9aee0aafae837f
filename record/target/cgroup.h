/* Finding a cgroup by what users call it, and the processes in it. */
#pragma once

#include "format/base/error.h"
#include "format/base/vec.h"

/* Sets `folder` to where it is mounted, for the caller to free. */
MUST_CHECK struct error *cgroup_find(const char *name, char **folder);

/* Appends those in it and below it. */
void cgroup_list_processes(const char *folder, u32_vec *pids);
