/* What the writer and the reader of packed files share. The numbers are part of the format. */
#pragma once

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
};

/* How a value is written. Most repeat one that is at hand. */
enum {
    VALUE_IS_ZERO,
    VALUE_AS_BEFORE, /* the last in its column that was not zero */
    VALUE_AS_LEFT,   /* the last in its sample that was not zero */
    VALUE_FOLLOWS,
};
