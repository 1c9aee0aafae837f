/* From a place in V8's bytecode or machine code to the frames of JavaScript there. */
#pragma once

#include "record/runtime/v8/v8_exits.h"
#include "record/runtime/v8/v8_functions.h"

/* A function's bytecode, or one compilation of it. */
struct js_code {
    struct code_unit unit;
    struct js_function *function; /* NULL for a regular expression */

    /* Private. */
    bool is_baseline;
    uint64_t object;
    struct cursor positions; /* in baseline code, those of the bytecodes */
    struct cursor bytecode_positions, inlinings;
    struct js_exits exits; /* if it has no positions */
};

struct js_point {
    struct js_code *code;
    struct frame_slice frames;
    bool is_approximate; /* even as to which inlined function it is in */
    uint32_t unfinished; /* of a leaf: the SAMPLE_RETURN flag that its next instructions show */
};

/* The slots of a frame that tell what it runs. Each is 0 if the frame has none, or none yet. */
struct js_slots {
    uint64_t closure, bytecode;
};

/* NULL if there is no such code. The walk then relies on the point. */
const struct js_point *js_point_in_bytecode(struct script_walk *walk, struct js_slots slots,
                                            int64_t offset);

/* For a return address, or with `is_leaf` for where a thread was interrupted. May be NULL. */
const struct js_point *js_point_in_machine_code(struct script_walk *walk, struct js_slots slots,
                                                uint64_t pc, bool is_leaf);

/* Relies on such a point. The closure of its frame vouches for it, unless that is 0. */
void js_point_confirm(struct script_walk *walk, const struct js_point *point, uint64_t closure);
