/* A profile as a file: unwound and named, so that it reads the same anywhere, without the binaries.
 */
#pragma once

#include "format/base/output.h"
#include "format/container.h"
#include "format/profile.h"

void packed_write(const struct profile *profile, struct output *out);

/* Reads what follows the header into an empty profile. Damage to its samples is counted in its
 * quality. */
MUST_CHECK struct error *packed_read(struct input *input, struct profile *profile);
