/* The counts that a perf.data's records have read, and for how much of the time they counted. */
#pragma once

#include "format/base/idmap.h"
#include "format/base/vec.h"
#include "format/perf/data_header.h"

struct counter_reading {
    struct perf_count last;
    uint32_t tid;
};

/* A zeroed one is empty. */
struct counter_readings {
    VEC(struct counter_reading) all;
    struct idmap id_numbers; /* IDs are too wide to pair with a thread */
    struct idmap numbers;    /* in `all`, from 1 */
    bool are_of_cpus;        /* one counter has been seen to count several threads */
};

void counter_readings_deinit(struct counter_readings *readings);

/* Returns what has been counted since that counter's last reading. */
uint64_t counter_readings_add(struct counter_readings *readings, const struct perf_stream *stream,
                              uint32_t tid, const struct perf_count *count);

/* Time running over time enabled, or 0 if the readings do not tell. */
double counter_readings_running_share(const struct counter_readings *readings);
