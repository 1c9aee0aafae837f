/* Bounds how many labels a recording has, whatever programs publish. Any thread may use it. */
#pragma once

#include <pthread.h>

#include "format/base/idmap.h"
#include "format/event/event.h"
#include "format/event/labels.h"

#define MAX_LABEL_KEYS 256
#define MAX_LABEL_VALUES 1000 /* of one key, among those seen in the last hour */
#define MAX_LABEL_TEXT 255

/* Initialise the lock, and zero the rest. */
struct label_limits {
    pthread_mutex_t lock;
    struct idmap keys; /* by hash */
};

void label_limits_deinit(struct label_limits *limits);

/*
 * Adds labels to the list: `pairs` has each key and value in turn, with their NULs. The sink, which
 * must not fail, is told when a limit is first reached.
 */
void label_limits_admit(struct label_limits *limits, struct cursor pairs, uint64_t time,
                        struct event_sink *sink, struct attribute_list *list);
