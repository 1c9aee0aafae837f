/* The kernel's records in a perf.data file: decompressed, parsed and put in time order. */
#pragma once

#include "format/perf/data_header.h"
#include "format/perf/kept_record.h"

#define UNWANTED_STREAM MAX_SOURCES

/* Embed this in the consumer. */
struct perf_consumer {
    struct ring_record_sink sink;
    /* The source that the stream's samples are of, or UNWANTED_STREAM. */
    size_t (*source_of)(struct perf_consumer *consumer, size_t stream);
};

/* What reading finds out besides. */
struct perf_summary {
    struct gap_event gap;               /* what could not be read */
    u64_vec sample_counts;              /* by stream, wanted or not */
    double running_shares[MAX_SOURCES]; /* of the time, that each counted; 0 if it is not told */
};

/* Reads to the end of the data. `summary` must be zeroed. */
MUST_CHECK struct error *perf_records_read(struct perf_header *header, struct input *input,
                                           struct perf_consumer *consumer,
                                           struct perf_summary *summary);
