/* What one wait is on, and for whom. */
#pragma once

#include <stdbool.h>

#include "format/event/attribute.h"

#define MAX_CAUSE_ATTRIBUTES 10

/* A zeroed one is not known. */
struct wait_cause {
    char thing[160]; /* empty for a plain futex */
    char kernel_stack[352];
    uint64_t futex;
    uint32_t thread, process, waker;
    uint32_t owner, writer, joined; /* as in wait_keys.h */
    bool may_change;                /* while the wait lasts */
};

bool wait_causes_differ(const struct wait_cause *a, const struct wait_cause *b);

/* The set borrows from both. */
struct attribute_set wait_cause_attributes(const struct wait_cause *cause, bool is_inferred,
                                           struct attribute items[MAX_CAUSE_ATTRIBUTES]);
