/* Sets of attributes, each spelled out once in a chunk and then given by number. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/strtab.h"
#include "format/event/attribute.h"

/* The state of one direction. A zeroed one is empty. */
struct attribute_codec {
    struct idmap numbers;                   /* the encoder's, by hash */
    VEC(const struct attribute_set *) sets; /* the decoder's, in order of first use */
    struct arena storage;
};

/* Frees everything, so that what is coded next depends on nothing earlier. */
void attribute_codec_restart(struct attribute_codec *codec);

void attributes_encode(struct attribute_codec *codec, const struct attribute_set *set,
                       struct buf *out);

/*
 * Sets `in->failed` on bad input. The set borrows from the codec and the input. An attribute of an
 * unknown type is left out, and a line about it goes in `notes`.
 */
const struct attribute_set *attributes_decode(struct attribute_codec *codec, struct cursor *in,
                                              struct strtab *notes);
