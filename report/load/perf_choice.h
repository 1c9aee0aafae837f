/* Which of a perf.data's streams make up each event, and what is said of them. */
#pragma once

#include "format/perf/data_records.h"

struct chosen_event {
    u32_vec streams; /* one, or on a hybrid CPU one for each kind of core */
    char *name;
};

/* Its events are the recording's sources. A zeroed one is not made yet. */
struct perf_choice {
    size_t count;
    struct chosen_event events[MAX_SOURCES];
    u32_vec sources; /* by stream */
};

void perf_choice_deinit(struct perf_choice *choice);

/* The event named `wanted`, which may be NULL, is put first. There must be a stream. */
void perf_choice_make(struct perf_choice *choice, const struct perf_header *header,
                      const char *wanted);

/* UNWANTED_STREAM for one that there was no room for. */
size_t perf_choice_source_of(const struct perf_choice *choice, size_t stream);

/* What a source's counts must be multiplied by, for the time in which they had no counter. */
double perf_choice_scale(const struct perf_choice *choice, size_t source,
                         const struct perf_header *header, const struct perf_summary *summary);

MUST_CHECK struct error *perf_choice_send_notes(const struct perf_choice *choice,
                                                const struct perf_header *header,
                                                const struct perf_summary *summary,
                                                struct event_sink *sink);

bool perf_stream_is_clock(const struct perf_stream *stream);
