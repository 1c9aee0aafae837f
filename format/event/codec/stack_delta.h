/*
 * Samples as differences from the same thread's previous one. Only words that point into code or
 * a stack are stored, which keeps files small and the program's data out of them.
 */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/idmap.h"
#include "format/event/event.h"

/* Tells the encoder where the sampled process has code. Embed it in the implementation. */
struct code_filter {
    bool (*is_code)(struct code_filter *filter, uint64_t address);
    uint64_t generation; /* differs whenever the answers may */
};

/* A writer starts afresh beyond this much image memory, and a reader refuses four times it. */
#define DELTA_IMAGE_BUDGET (256 * MIB)

/* The state of one direction. Zero it, and set `arch`. */
struct stack_delta {
    const struct arch *arch;
    struct idmap threads;
    size_t image_bytes;
    u64_vec dictionary;          /* code addresses, in order of first use */
    struct idmap dictionary_ids; /* the encoder's index of it */
    u64_vec chains;              /* what a decoded sample's chains point to */
};

/* Frees everything, so that what is coded next depends on nothing earlier. */
void stack_delta_restart(struct stack_delta *delta);

/* `flags` are written in place of the sample's own. */
void stack_delta_encode(struct stack_delta *delta, uint32_t tid, const struct sample_event *sample,
                        uint32_t flags, struct code_filter *filter, struct buf *out);

/* Sets `in->failed` on bad input. The sample borrows from `delta` until the next call. */
void stack_delta_decode(struct stack_delta *delta, uint32_t tid, struct cursor *in,
                        struct sample_event *sample);
