/* A copy of a record that owns what the record borrowed. */
#pragma once

#include "format/base/alloc.h"
#include "format/event/event_copy.h"
#include "format/perf/ring_record.h"

struct kept_record {
    struct ring_record record; /* without its counts */
    size_t stream;             /* an index, since a pipe may add streams at any time */
    size_t size;
    uint64_t payload[];
};

/* For the caller to free. */
static inline struct kept_record *keep_record(const struct ring_record *record, size_t stream)
{
    const size_t size = sizeof(struct kept_record) + 8 * event_borrowed_words(&record->event);
    struct kept_record *kept = xmalloc(size);
    kept->record = *record;
    kept->record.counts = (struct cursor){0};
    kept->stream = stream;
    kept->size = size;
    event_take_borrowed(&kept->record.event, kept->payload);
    return kept;
}

/* Embed this in the consumer. */
struct ring_record_sink {
    struct error *(*accept)(struct ring_record_sink *sink, const struct ring_record *record,
                            size_t stream);
};
