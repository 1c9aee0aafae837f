/* What lies at an address of HotSpot's code cache. */
#pragma once

#include "record/runtime/hotspot/hotspot_layout.h"

enum blob_kind {
    BLOB_METHOD, /* compiled from Java, or the wrapper of a native method */
    BLOB_STUB,
    BLOB_ROUTINES, /* which hold the way back into a virtual thread's frames in the heap */
    BLOB_NATIVE,   /* only the machine's own code calls it */
    BLOB_UPCALL,   /* by which native code calls Java without JNI */
};

struct code_blob {
    struct code_unit unit;
    enum blob_kind kind;
    uint64_t frame_size; /* in bytes, with the return address; 0 if it varies */

    /* Of a method. */
    uint64_t method;
    uint64_t code, entry, body, stubs; /* its frame is complete from `body` on */
    uint64_t deoptimizers[2];          /* where it returns to once it is deoptimised */
    uint64_t original_pc;              /* where in its frame the true address is then */
    uint64_t points, points_end, scopes, metadata;
};

/* How to get from a thread's registers to the caller. The offsets are from its stack pointer. */
struct frame_exit {
    bool is_known;
    bool is_in_link; /* the return address is in the link register */
    int32_t size;    /* up to the caller's stack pointer */
    int32_t return_offset;
    int32_t fp_offset; /* negative if the register has the caller's */
};

struct code_point {
    struct code_blob *blob;
    bool is_deoptimized;       /* it is no true address, and tells nothing more */
    bool follows_call;         /* it can be a return address */
    struct frame_slice frames; /* none in a stub */
    struct frame_exit exit;
};

/*
 * For a return address, or with `is_leaf` for where a thread was interrupted. The walk then relies
 * on it. NULL if no code is there.
 */
const struct code_point *hotspot_point_at(struct script_walk *walk, uint64_t pc, bool is_leaf);
