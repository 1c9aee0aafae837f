/* The pprof format of Go and many profile stores. */
#pragma once

#include "format/base/buf.h"
#include "format/base/cursor.h"
#include "format/base/error.h"
#include "format/base/output.h"
#include "format/profile/profile.h"

/* Writes the profile, gzipped. `comments` are shown by `pprof -comments`. */
void pprof_write(const struct profile *profile, const text_vec *comments, struct output *out);

/* The same, without the gzip wrapping. */
void pprof_encode_raw(const struct profile *profile, const text_vec *comments, struct buf *out);

/* Whether a file that begins so is one, without its gzip wrapping. */
bool pprof_may_begin(struct cursor start);

/* Fills an empty profile from such bytes. */
MUST_CHECK struct error *pprof_decode(struct cursor bytes, struct profile *profile);
