/* Encodes events, and gathers them into chunks that can each be decoded alone. */
#pragma once

#include "format/event/codec/event_codec.h"

struct encoded_chunk {
    struct buf records;
    uint64_t sample_count;
    uint32_t features; /* of the container, that the recording needs */
};

/* Embed this in the consumer. */
struct chunk_sink {
    /*
     * It may keep the records, and leave another buffer or a zeroed one in their place. `is_full`
     * says that the chunk ended for its size, so that the next may come soon.
     */
    struct error *(*take)(struct chunk_sink *sink, struct encoded_chunk *chunk, bool is_full);
};

struct chunker {
    struct chunk_sink *sink;
    struct encoded_chunk pending;
    struct event_codec codec;
};

void chunker_init(struct chunker *chunker, const struct arch *arch, struct chunk_sink *sink);
void chunker_deinit(struct chunker *chunker);

/* May end the chunk. `filter` describes the event's process, and is needed for samples only. */
MUST_CHECK struct error *chunker_add(struct chunker *chunker, const struct event *event,
                                     struct code_filter *filter);

/* Ends the chunk, unless it is empty. */
MUST_CHECK struct error *chunker_flush(struct chunker *chunker);
