/* Requests for Pyroscope's push.v1, each within the server's default limits. */
#pragma once

#include "format/base/buf.h"
#include "format/base/error.h"
#include "format/profile/profile.h"

#define PYROSCOPE_ROUTE "/push.v1.PusherService/Push"

struct pyroscope_label {
    char *name, *value;
};

/* A zeroed set is empty. */
struct pyroscope_labels {
    VEC(struct pyroscope_label) all;
};

void pyroscope_labels_deinit(struct pyroscope_labels *labels);

/* Fails unless the server would take it. */
MUST_CHECK struct error *pyroscope_labels_add(struct pyroscope_labels *labels, const char *name,
                                              const char *value);

/*
 * Adds `host` and `instance`, unless they are there. The server keeps only one of several profiles
 * with the same labels and time, and the windows of all agents begin at the same times.
 */
void pyroscope_labels_add_identity(struct pyroscope_labels *labels);

struct pyroscope_request {
    struct buf body;
    size_t counted_size; /* what the server's limit on rate counts */
    uint64_t periods;
};

typedef VEC(struct pyroscope_request) pyroscope_request_vec;

/* Appends as many as it takes to hold all of the stacks. The profile must be of a recording. */
void pyroscope_encode(const struct profile *profile, const struct pyroscope_labels *labels,
                      const text_vec *comments, pyroscope_request_vec *requests);
