/* Buffered writing to a descriptor. The first failure is kept, and later writes are dropped. */
#pragma once

#include "format/base/buf.h"

#define OUTPUT_IN_MEMORY (-1)

struct output {
    int fd;          /* or OUTPUT_IN_MEMORY, which leaves all in the buffer */
    int write_error; /* an errno value */
    struct buf buf;  /* append here, and call output_spill now and then */
};

/* Writes the buffer out if it has grown large. */
void output_spill(struct output *output);

/* Writes the rest and frees the buffer. Returns 0 or the errno value of the first failure. */
int output_finish(struct output *output);
