/* What a perf.data file says about itself, whether in sections or, from a pipe, in records. */
#pragma once

#include "format/base/input.h"
#include "format/base/strtab.h"
#include "format/perf/ring_record.h"

struct perf_stream {
    struct perf_event_attr attributes;
    struct perf_layout layout;
    const char *name;
};

/* Whether it needs one of the CPU's few counters. */
static inline bool perf_stream_is_hardware(const struct perf_stream *stream)
{
    const uint32_t type = stream->attributes.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

/* A zeroed one is empty. Its strings live as long as it does. */
struct perf_header {
    bool is_pipe;
    uint64_t data_size; /* 0 if the data goes on to the end */
    VEC(struct perf_stream) streams;
    struct idmap stream_numbers; /* by the IDs in records */
    struct strtab paths;
    VEC(struct build_id) build_ids; /* by path */
    struct strtab texts;
    const char *command, *kernel_release, *machine; /* NULL if it does not say */
};

void perf_header_deinit(struct perf_header *header);

bool perf_data_may_begin(struct cursor start);

/* Leaves the input at the first record. */
MUST_CHECK struct error *perf_header_read(struct perf_header *header, struct input *input);

/* Takes one of the records that perf itself adds, without its own header. Ignores other types. */
void perf_header_take(struct perf_header *header, uint32_t type, uint16_t misc, struct cursor body);

/* Empty if the file gives none. */
struct build_id perf_header_build_id(struct perf_header *header, const char *path);

/* NULL if no stream has that ID. */
const struct perf_stream *perf_header_stream_with_id(const struct perf_header *header, uint64_t id);

/* The stream of one of the kernel's records, or NULL if there are none. */
const struct perf_stream *perf_header_stream_of(const struct perf_header *header,
                                                struct cursor record);
