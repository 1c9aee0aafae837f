/* What V8 does not publish of itself. layouts/measure_v8.py makes the table. */
#pragma once

#include <stdint.h>

#include "symbol/runtime/v8.h"

struct v8_layout {
    unsigned major, minor;
    struct {
        uint16_t at[V8_FACT_COUNT]; /* any that is not 0 overrides what is published */
        /* By opcode, as letters from 'a' for 0: with plain operands, wide and extra wide ones. */
        const char *bytecode_sizes[3];
    } measured;
};

/* NULL for an unknown version. */
const struct v8_layout *v8_layout_for(unsigned major, unsigned minor);
