/* Writes a recording's chunks to a file, which can be read up to the last whatever happens next. */
#pragma once

#include "format/base/pool.h"
#include "format/event/chunker.h"
#include "format/event/container.h"

/* A chunk on its way to the file. */
struct chunk_job {
    struct job job;
    int fd;
    uint64_t room, samples;
    struct chunk chunk;
    struct buf packed; /* the file's header if it is the first; then all that was written */
    int write_error;
};

struct writer {
    struct chunk_sink sink;
    int fd; /* borrowed */
    const struct arch *arch;
    uint64_t size_limit; /* a chunk that would pass it is dropped */
    uint64_t bytes_written;
    uint64_t samples_written;
    struct pool *pool;
    struct chunk_job leaving;
};

void writer_init(struct writer *writer, int fd, const struct arch *arch);
void writer_deinit(struct writer *writer);

/* Returns when all that it has taken is written. Only then are the counts up to date. */
MUST_CHECK struct error *writer_wait(struct writer *writer);
