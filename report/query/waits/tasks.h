/* What a profile's stacks and attributes tell of tasks, and of the loops that run them. */
#pragma once

#include "format/profile/profile.h"

#define NO_TASK_NAME "[no task]"

/* By stack: whether a thread that waits there has no task to run. For the caller to free. */
bool *find_idle_loop_stacks(const struct profile *profile);

/* The name that the sample's task was given, or else its first function's. The caller frees it. */
char *task_title(const struct profile *profile, size_t sample);
