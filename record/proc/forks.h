/* Forks that are under way. A child is listed only at the end of one, but inherits at its start. */
#pragma once

#include "format/base/buf.h"

/* Returns when each thread is past any fork or clone that it is in now, or after a short limit. */
void forks_await(const u32_vec *tids);
