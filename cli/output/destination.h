/* Where a command's result goes: standard output, or a file that appears whole or not at all. */
#pragma once

#include "format/base/outfile.h"
#include "format/base/output.h"
#include "report/listing/listing.h"

struct destination {
    struct outfile file;
    struct output out;
};

/* The profile's binaries and sources count as inputs too. */
MUST_CHECK struct error *destination_check(const char *path, const struct profile *profile,
                                           const struct listing_options *listing);

/* `path` may be NULL or "-", but none of the `inputs`. On failure there is nothing to finish. */
MUST_CHECK struct error *destination_open(struct destination *destination, const char *path,
                                          const text_vec *inputs);

/*
 * With a `failure` of the writing, discards what is still buffered and returns that. A reader that
 * has closed its pipe has all that it wants, so that is no failure.
 */
MUST_CHECK struct error *destination_finish(struct destination *destination, struct error *failure);

bool is_standard_output(const char *path);
