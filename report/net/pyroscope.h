/* Requests for Pyroscope's push.v1, each within the server's default limits. */
#pragma once

#include "format/base/buf.h"
#include "report/net/series.h"

#define PYROSCOPE_ROUTE "/push.v1.PusherService/Push"

struct pyroscope_request {
    struct buf body;
    size_t counted_size; /* what the server's limit on rate counts */
    uint64_t periods;
};

typedef VEC(struct pyroscope_request) pyroscope_request_vec;

/*
 * Appends as many as it takes to hold all of the stacks. The profile must be of a recording. The
 * comments are about all of it, so only the first series bears them.
 */
void pyroscope_encode(const struct profile *profile, const struct pyroscope_labels *common,
                      const series_vec *all, const text_vec *comments,
                      pyroscope_request_vec *requests);
