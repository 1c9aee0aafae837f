/* All that unwinding needs to know of an instruction set. */
#pragma once

#include "format/base/cursor.h"
#include "unwind/rule.h"

#define MAX_CALL_SIZE 8

struct unwind_cpu {
    /* For code that keeps the conventional record of frame pointer and return address. */
    const struct unwind_rule *frame_pointer_rule;

    /* Whether a call instruction ends where `before` does. It holds at most MAX_CALL_SIZE bytes. */
    bool (*ends_in_call)(struct cursor before);
};

const struct unwind_cpu *unwind_cpu_for(const struct arch *arch);
