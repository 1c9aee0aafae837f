/* What the writer and the reader of packed files share. The numbers are part of the format. */
#pragma once

#include <stdbool.h>

enum packed_record {
    PACKED_STRINGS = 1,
    PACKED_MODULES,
    PACKED_FUNCTIONS,
    PACKED_LOCATIONS,
    PACKED_STACKS,
    PACKED_PROCESSES,
    PACKED_THREADS,
    PACKED_SUMMARY, /* it ends the tables */
    PACKED_SAMPLES,
    PACKED_ATTRIBUTE_SETS,      /* a table, like the first seven */
    PACKED_DECLARATIONS,        /* likewise */
    PACKED_MODULE_DIGESTS = 16, /* further fields of the modules */
    PACKED_PROCESS_DETAILS,     /* and of the processes */
    PACKED_EVENT_DETAILS,       /* and of the values that are events */
};

static inline bool packed_is_table(unsigned kind)
{
    return (kind >= PACKED_STRINGS && kind < PACKED_SUMMARY) || kind == PACKED_ATTRIBUTE_SETS ||
           kind == PACKED_MODULE_DIGESTS || kind == PACKED_DECLARATIONS ||
           kind == PACKED_PROCESS_DETAILS || kind == PACKED_EVENT_DETAILS;
}

/* How a value merges. */
enum packed_value_kind {
    PACKED_SUM,
    PACKED_LEVEL,
    PACKED_VALUE_KIND_COUNT,
};

/* How a value is written. Most repeat one that is at hand. */
enum {
    VALUE_IS_ZERO,
    VALUE_AS_BEFORE, /* the last in its column that was not zero */
    VALUE_AS_LEFT,   /* the last in its sample that was not zero */
    VALUE_FOLLOWS,
};
