/* The labels of a series, as Pyroscope takes them. */
#pragma once

#include <stdbool.h>

#include "format/base/error.h"
#include "format/base/vec.h"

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

/* Adds one of sprof's own, made fit, unless it is there or has no value. */
void pyroscope_labels_offer(struct pyroscope_labels *labels, const char *name, const char *value);

/* The nearest to the key that the server takes. For the caller to free. */
char *pyroscope_label_name(const char *key);

bool pyroscope_labels_have(const struct pyroscope_labels *labels, const char *name);

/*
 * Adds `host` and `instance`, unless they are there. The server keeps only one of several profiles
 * with the same labels and time, and the windows of all agents begin at the same times.
 */
void pyroscope_labels_add_identity(struct pyroscope_labels *labels);
