/* All that unwinding needs to know of an instruction set. */
#pragma once

#include "format/base/cursor.h"
#include "format/base/vec.h"
#include "unwind/rule.h"

#define MAX_CALL_SIZE 8

/* A frame at one address, as its code shows it. */
struct frame_shape {
    int32_t size; /* from the stack pointer to the CFA: exact, or the least that it can be */
    bool size_is_exact;
    int32_t cfa_above_fp;  /* 0 unless the frame pointer is set up */
    bool return_is_popped; /* into `return_register` */
    uint8_t return_register;
    uint32_t saved_mask;
    int32_t saved[MAX_REGISTERS]; /* offsets from the CFA */
};

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

struct unwind_cpu {
    /* For code that keeps the conventional record of frame pointer and return address. */
    const struct unwind_rule *frame_pointer_rule;

    /* For a frame of just a return address. */
    const struct unwind_rule *bare_rule;

    /* For one that has pushed the frame pointer, and not yet set it. */
    const struct unwind_rule *half_built_rule;

    /* From the next few instructions, in code that keeps frame pointers: a SAMPLE_RETURN flag, or
     * 0. */
    uint32_t (*unfinished_frame)(struct cursor code);

    /* If `code` returns from a signal handler, the rule for the kernel's frame. Otherwise NULL. */
    const struct unwind_rule *(*signal_return_rule)(struct cursor code);

    /* Whether `code`, where a call returns to, does nothing but end the thread. */
    bool (*ends_thread)(struct cursor code);

    /*
     * What kind of call ends where `before` does, which holds at most MAX_CALL_SIZE bytes. For a
     * direct one, `distance` is from there to its target.
     */
    enum call_kind (*call_before)(struct cursor before, int64_t *distance);

    /* The frame at an offset in a function, from the instructions that lead there from
     * its start. */
    bool (*frame_since_entry)(struct cursor function, size_t offset, struct frame_shape *shape);

    /* The same from those that lead on to a return, for when the function's start is not known. */
    bool (*frame_until_return)(struct cursor code, size_t offset, struct frame_shape *shape);

    /* Appends the offsets outside a function that it jumps to. False if it also jumps by
     * a pointer. */
    bool (*list_exits)(struct cursor function, u64_vec *offsets);
};

const struct unwind_cpu *unwind_cpu_for(const struct arch *arch);
