/* The pprof format of Go and many profile stores. */
#pragma once

#include "format/base/buf.h"
#include "format/profile.h"

/* Appends the profile, gzipped. `comments` are shown by `pprof -comments`. */
void pprof_encode(const struct profile *profile, const text_vec *comments, struct buf *out);
