/* The kernel's records in a perf.data file: decompressed, parsed and put in time order. */
#pragma once

#include "format/perf/data_header.h"

/* Embed this in the consumer. */
struct ring_record_sink {
    /* Whether the stream's samples are wanted. Asked once for each sample, before it is queued. */
    bool (*wants)(struct ring_record_sink *sink, const struct perf_stream *stream);
    struct error *(*accept)(struct ring_record_sink *sink, const struct ring_record *record);
};

/* Reads to the end of the data. What could not be read is counted in `gap`. */
MUST_CHECK struct error *perf_records_read(struct perf_header *header, struct input *input,
                                           struct ring_record_sink *sink, struct gap_event *gap);
