/* Samples' attributes as groups: a tracepoint's fields, or the labels of a pprof file. */
#pragma once

#include "format/base/error.h"
#include "format/profile/profile.h"

/* "KEY=VALUE" or "[no KEY]" for a set of attributes. For the caller to free. */
char *label_title(const struct profile *profile, uint32_t set, const char *key);

/* Fails if there are samples and none has the key. The error lists the keys that they have. */
MUST_CHECK struct error *label_check(const struct profile *profile, const char *key);
