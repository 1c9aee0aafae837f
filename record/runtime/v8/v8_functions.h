/* JavaScript's functions: their names, files and lines. */
#pragma once

#include "record/runtime/v8/v8_objects.h"

/* What a key in the code cache is made from. */
enum v8_key {
    KEY_SCRIPT = 1,
    KEY_SHARED,
    KEY_CLOSURE,
    KEY_BYTECODE,
    KEY_NO_CODE,
    KEY_RETURN,
    KEY_LEAF,
};

static inline uint64_t v8_key(enum v8_key kind, uint64_t value)
{
    return hash_mix(hash_mix(0, kind), value);
}

struct js_script;

/* What all closures of one function share. */
struct js_function {
    struct code_unit unit;
    uint64_t shared; /* the object */
    const struct script_function *function;
    const struct js_script *script; /* NULL for a built-in one */
};

/* These return NULL if there is no such object. The walk then relies on the function. */
struct js_function *js_function_at(struct script_walk *walk, uint64_t shared);
struct js_function *js_function_of_closure(struct script_walk *walk, uint64_t closure);

/* At a position in its script. A negative one is unknown. */
struct script_frame js_frame_at(const struct js_function *function, int64_t position);
