/* Writes a recording. Whatever has been flushed can be read, whatever happens next. */
#pragma once

#include "format/base/pool.h"
#include "format/event/container.h"
#include "format/event/event_codec.h"

/* Takes chunks in place of a file, with their records. Embed it in the implementation. */
struct chunk_sink {
    void (*take)(struct chunk_sink *sink, struct buf *records);
};

/* A chunk on its way to the file. */
struct chunk_job {
    struct job job;
    int fd;
    const struct arch *header_arch; /* NULL unless it is the first */
    uint64_t room, samples;
    struct chunk chunk;
    struct buf packed; /* empty unless it has been written */
    int write_error;
};

struct writer {
    struct chunk_sink *relay; /* if set, nothing is written */
    int fd;                   /* borrowed */
    uint64_t size_limit;      /* a chunk that would pass it is dropped */
    uint64_t bytes_written;
    uint64_t samples_written;
    uint64_t pending_samples;
    struct chunk chunk;
    struct event_codec codec;
    struct pool *pool;
    struct chunk_job leaving;
};

void writer_init(struct writer *writer, int fd, const struct arch *arch);
void writer_deinit(struct writer *writer);

/* May flush. `filter` describes the event's process, and is needed for samples only. */
MUST_CHECK struct error *writer_add(struct writer *writer, const struct event *event,
                                    struct code_filter *filter);

/* Ends the chunk, and returns when all is written. Only then are the counts up to date. */
MUST_CHECK struct error *writer_flush(struct writer *writer);
