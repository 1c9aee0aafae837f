/* Which runtime a command will start, as far as can be told before it runs. */
#pragma once

#include <stdbool.h>

/* True only if the command is the launcher of a HotSpot or a V8 that sprof cannot read. */
bool launches_unknown_runtime(const char *command);
