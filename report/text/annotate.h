/* One function's source or assembly as text. */
#pragma once

#include "format/base/output.h"
#include "report/listing/listing.h"

struct annotate_options {
    const char *function;
    bool assembly;
    struct listing_options listing;
};

MUST_CHECK struct error *annotate_write(const struct profile *profile,
                                        const struct annotate_options *options, struct output *out);
