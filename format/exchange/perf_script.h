/* The text that `perf script` prints, with any of its common fields. */
#pragma once

#include "format/base/input.h"
#include "format/profile/profile.h"

/* Give it UNREAD_FORMAT_SIZE bytes of a text file. */
bool perf_script_may_begin(struct cursor start);

/* Fills an empty profile with the samples of the first event. An error gives the line. */
MUST_CHECK struct error *perf_script_read(struct input *input, struct profile *profile);
