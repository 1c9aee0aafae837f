/*
 * The last stage of a session's stream: events become chunks. It tells the codec which words of a
 * stack point into code, and has the binaries that those touch copied into the store.
 */
#pragma once

#include "format/event/chunker.h"
#include "record/stream/store_copier.h"
#include "symbol/module/address_spaces.h"

/* It must not move. */
struct encoder {
    struct chunker chunker;
    struct store_copier store_copier;

    /* Private. */
    struct address_spaces *spaces;
    struct binaries *binaries;
    struct code_filter filter;
    struct maps *sampled_maps;
    size_t size_after_sweep;
};

/* `spaces` must be up to date at each event. It and `binaries` must outlive the encoder. */
void encoder_init(struct encoder *encoder, struct address_spaces *spaces, struct binaries *binaries,
                  struct chunk_sink *sink);
void encoder_deinit(struct encoder *encoder);

MUST_CHECK struct error *encoder_add(struct encoder *encoder, const struct event *event);

/* Ends the chunk. Call it between the session's steps, since it may sweep `spaces`. */
MUST_CHECK struct error *encoder_flush(struct encoder *encoder);
