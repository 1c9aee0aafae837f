/* A profile as a file: unwound and named, so that it reads the same anywhere, with no binaries. */
#pragma once

#include "format/base/output.h"
#include "format/event/container.h"
#include "format/profile/profile.h"

/* These are zlib's levels. */
enum packing {
    PACKED_FAST = 0,
    PACKED_SMALL = 6,
};

enum unpacking {
    PACKED_WHAT_IS_LEFT,
    PACKED_WHOLE_ONLY,
};

void packed_write(const struct profile *profile, enum packing packing, struct output *out);

/* Reads what follows the header into an empty profile, whose quality counts any damage. */
MUST_CHECK struct error *packed_read(struct input *input, enum unpacking unpacking,
                                     struct profile *profile);
