/*
 * Works out a frame from the instructions, for code that has no unwind data. It follows every path
 * through a function once, and keeps for each the distance of the stack and frame pointers from a
 * fixed point, and the slots where callee-saved registers lie. A distance is either exact or marked
 * as unknown, and nothing is concluded from an unknown one.
 */
#pragma once

#include "format/arch/arch.h"
#include "format/base/vec.h"

/* A frame at one address, as its code shows it. */
struct frame_shape {
    int32_t size; /* from the stack pointer to the CFA: exact, or the least that it can be */
    bool size_is_exact;
    int32_t cfa_above_fp;    /* 0 unless the frame pointer is set up */
    uint8_t return_register; /* that holds the return address, or NO_REGISTER */
    int32_t return_offset;   /* otherwise, from the CFA to where it lies */
    register_set saved_mask;
    int32_t saved[MAX_REGISTERS]; /* offsets from the CFA */
};

/* The frame at an offset in a function, from the instructions that lead there from its start. */
bool flow_frame_since_entry(const struct arch *arch, struct cursor function, size_t offset,
                            struct frame_shape *shape);

/* The same from those that lead on to a return, for when the function's start is not known. */
bool flow_frame_until_return(const struct arch *arch, struct cursor code, size_t offset,
                             struct frame_shape *shape);

/* Whether a short way leads out of the function with no call, and no load of the link register. */
bool flow_may_leave_by_link(const struct arch *arch, struct cursor function, size_t offset);

/* Whether `code`, the rest of a function, does no more than call something that must not return. */
bool flow_is_dead_end(const struct arch *arch, struct cursor code);

/* Appends the offsets outside a function that it jumps to. False if it also jumps by a pointer. */
bool flow_list_exits(const struct arch *arch, struct cursor function, u64_vec *offsets);
