/* What unwinding needs to know of a CPU beyond its `struct arch`: one row for each. */
#pragma once

#include "format/base/cursor.h"
#include "unwind/rule.h"

#define MAX_CALL_SIZE 8

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

struct unwind_cpu {
    const struct arch *arch;

    /* For code that keeps the conventional record of frame pointer and return address. */
    const struct unwind_rule *frame_pointer_rule;

    /* For a frame of just a return address. */
    const struct unwind_rule *bare_rule;

    /* For code whose return address is still, or again, where the call left it. */
    const struct unwind_rule *entry_rule;

    /* For a frame that has pushed the frame pointer, and not yet set it. */
    const struct unwind_rule *half_built_rule;

    /* For code that keeps frame pointers: the SAMPLE_RETURN flag that comes next, or 0. */
    uint32_t (*unfinished_frame)(struct cursor code);

    /* If `code` returns from a signal handler, the rule for the kernel's frame. Otherwise NULL. */
    const struct unwind_rule *(*signal_return_rule)(struct cursor code);
    uint8_t signal_return_size; /* of that code, if no unwind data covers it */

    /* Whether `code`, where a call returns to, does nothing but end the thread. */
    bool (*ends_thread)(struct cursor code);

    /*
     * What kind of call ends where `before` does, which holds at most MAX_CALL_SIZE bytes. For a
     * direct one, `distance` is from there to its target.
     */
    enum call_kind (*call_before)(struct cursor before, int64_t *distance);
};

/* NULL if the CPU has no row. */
const struct unwind_cpu *unwind_cpu_for(const struct arch *arch);
