/* What the scheduler tells of one thread at one moment. */
#pragma once

#include "format/base/vec.h"

struct switch_record {
    uint64_t time;
    enum {
        SWITCH_IN,
        SWITCH_BLOCKED,
        SWITCH_WOKEN,
        SWITCH_GAP, /* records of any thread may be missing up to here */
    } kind;
    uint32_t tid, waker;
};
typedef VEC(struct switch_record) switch_record_vec;
