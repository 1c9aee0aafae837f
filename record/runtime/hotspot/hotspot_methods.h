/* Java's methods: their names and lines. */
#pragma once

#include "record/runtime/hotspot/hotspot_layout.h"

struct java_line {
    uint32_t position, line;
};

struct java_method {
    struct code_unit unit;
    const struct script_function *function;
    uint64_t bytecode, size;
    size_t line_count;
    const struct java_line *lines;
};

/* The method at that address, which the walk then relies on. NULL if there is none. */
const struct java_method *java_method_at(struct script_walk *walk, uint64_t address);

/* The frame of the method at an index into its bytecode. A negative one stands for its entry. */
struct script_frame java_frame_at(const struct java_method *method, int64_t position);

/* The address of the symbol at that index of a constant pool. */
uint64_t java_pool_symbol(struct script_walk *walk, uint64_t pool, uint64_t index);

/* Replaces the contents of `out`, and returns them. */
const char *java_symbol_text(struct script_walk *walk, uint64_t symbol, struct buf *out);
