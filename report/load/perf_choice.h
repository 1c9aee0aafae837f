/* Which of a perf.data's events is read, and what is said of the others. */
#pragma once

#include "format/perf/data_records.h"

/* A zeroed one is not made yet. */
struct perf_choice {
    u32_vec streams; /* one, or on a hybrid CPU one for each kind of core */
    char *name;
};

void perf_choice_deinit(struct perf_choice *choice);

/* Takes the event named `wanted`, which may be NULL, or else the first. There must be one. */
void perf_choice_make(struct perf_choice *choice, const struct perf_header *header,
                      const char *wanted);

bool perf_choice_has(const struct perf_choice *choice, size_t stream);

/* What the chosen counts must be multiplied by, for the time in which they had no counter. */
double perf_choice_scale(const struct perf_choice *choice, const struct perf_header *header,
                         const struct perf_summary *summary);

MUST_CHECK struct error *perf_choice_send_notes(const struct perf_choice *choice,
                                                const struct perf_header *header,
                                                const struct perf_summary *summary,
                                                struct event_sink *sink);

bool perf_stream_is_clock(const struct perf_stream *stream);

/* Whether `name` means the event, which perf may call "cycles:u" or "cpu_core/cycles/". */
bool perf_event_has_name(const char *event, const char *name);
