/* Script stacks as differences from the same thread's previous one. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/strtab.h"
#include "format/event/script.h"

/* A writer starts afresh beyond this many remembered frames, and a reader refuses twice as many. */
#define SCRIPT_DELTA_BUDGET (4 * MIB)

/* The state of one direction. A zeroed one is empty. */
struct script_delta {
    struct idmap threads;                          /* the last stack of each, by place and thread */
    size_t frame_count;                            /* that those have room for */
    VEC(const struct script_function *) functions; /* the decoder's, in order of first use */
    struct arena storage;
    struct idmap function_numbers; /* the encoder's, by key */
    struct strtab files;
};

/* Frees everything, so that what is coded next depends on nothing earlier. */
void script_delta_restart(struct script_delta *delta);

/* `place` tells a sample's stacks apart. The stack's functions must live until the next restart. */
void script_delta_encode(struct script_delta *delta, uint32_t tid, uint32_t place,
                         const struct script_stack *stack, struct buf *out);

/*
 * Sets `in->failed` on bad input. The stack borrows from `delta` and from the input. One in an
 * unknown language comes back empty, and a line about it goes in `notes`.
 */
struct script_stack script_delta_decode(struct script_delta *delta, uint32_t tid, uint32_t place,
                                        struct cursor *in, struct strtab *notes);
