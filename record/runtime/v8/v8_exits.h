/*
 * Code from the Maglev compiler has no table of positions. But each check in it, and each call of
 * JavaScript, has an exit to the interpreter, and the exits have positions. So a call's is exact,
 * and any other instruction gets that of the next check or call.
 */
#pragma once

#include "record/runtime/v8/v8_objects.h"

struct js_exit {
    uint64_t offset; /* in the code */
    uint64_t position;
    uint32_t number;
};

struct js_exits {
    size_t count;
    const struct js_exit *items;
    struct cursor safepoints;
};

/* They are kept in the code cache. `header` is that of the instructions, which `code` spans. */
struct js_exits js_exits_read(struct script_walk *walk, uint64_t header, struct stack_span code);

/* The exit of the call that returns to the offset, or NULL. */
const struct js_exit *js_exit_of_call(const struct js_exits *exits, uint64_t offset);

/* The first that the instructions from the offset on can take, or NULL. */
const struct js_exit *js_exit_ahead(struct script_walk *walk, const struct js_exits *exits,
                                    struct stack_span code, uint64_t offset);
