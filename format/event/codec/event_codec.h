/* Events as length-prefixed records. */
#pragma once

#include "format/event/codec/sample_codec.h"

/* What records within one chunk share. Zero it, and set `samples.stacks.arch`. */
struct event_codec {
    struct sample_codec samples;
    struct source_list sources; /* what a decoded start points to */
    uint64_t time;
    struct buf body;
    bool skips_samples; /* a decoder treats them as unknown, which is quick */
};

/* Begins a new chunk, and frees what the codec holds. */
void event_codec_restart(struct event_codec *codec);

/* `filter` is needed for samples only. */
void event_encode(struct event_codec *codec, const struct event *event, struct code_filter *filter,
                  struct buf *out);

/*
 * Consumes one record. Returns false if it is of an unknown kind, or malformed, which also sets
 * `in->failed`. The event borrows from the input and the codec.
 */
bool event_decode(struct event_codec *codec, struct cursor *in, struct event *event);
