/*
 * A sample's record: the fields that release 0.1.0 reads, then tagged extensions, which a reader
 * that does not know them skips. So that it can, no state is shared between the two parts, or
 * between extensions of different tags.
 */
#pragma once

#include "format/event/codec/attribute_codec.h"
#include "format/event/codec/script_delta.h"
#include "format/event/codec/stack_delta.h"

/* The state of one direction. Zero it, and set `stacks.arch`. */
struct sample_codec {
    struct stack_delta stacks;
    struct script_delta first_scripts, further_scripts;
    struct attribute_codec attributes;
    struct idmap cpus;          /* by tid: `on_cpu` of its last sample that was no wait */
    VEC(struct bridge) bridges; /* what a decoded sample points to */
    struct buf extension;
    struct strtab notes; /* a decoder's lines about what it has skipped */
};

/* Frees everything, so that what is coded next depends on nothing earlier. */
void sample_codec_restart(struct sample_codec *codec);

/* Whether it holds so much that a writer should restart it. */
bool sample_codec_is_full(const struct sample_codec *codec);

void sample_encode(struct sample_codec *codec, uint32_t tid, const struct sample_event *sample,
                   struct code_filter *filter, struct buf *out);

/* Consumes all the input, or sets `in->failed`. The sample borrows until the next call. */
void sample_decode(struct sample_codec *codec, uint32_t tid, struct cursor *in,
                   struct sample_event *sample);
