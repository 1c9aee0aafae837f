/* The records that the kernel writes to perf_event rings. */
#pragma once

#include <linux/perf_event.h>

#include "format/base/cursor.h"
#include "format/event/event.h"
#include "format/perf/newer_flags.h"

/* The parts of an event's attributes that shape its records. */
struct perf_layout {
    const struct arch *arch;
    uint64_t sample_type, read_format;
    uint64_t user_registers;
    bool has_trailer, has_branch_index, has_branch_counters, asks_for_build_ids;
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes,
                                  const struct arch *arch);

enum ring_record_kind {
    PERF_OTHER,
    PERF_EVENT, /* `event` is complete */
    PERF_SWITCH_IN,
    PERF_SWITCH_OUT,
    PERF_LOST,
    PERF_THROTTLE,
    PERF_COUNTS,     /* the last `counts` of a thread */
    PERF_USER_CHAIN, /* the user chain of the samples that have its `cookie` */
};

struct ring_record {
    enum ring_record_kind kind;
    struct event event; /* its time, pid and tid are set for every kind */
    uint64_t id;        /* of the event that was opened, also in the tasks that inherited it */
    uint64_t lost;
    struct cursor raw;    /* a tracepoint's fields */
    struct cursor counts; /* that were read, of the event or its whole group */
    uint64_t cookie; /* stands for a user chain that comes later; 0 if that was not to be had */
    bool lacks_user_chain;
    bool in_kernel, is_shared_mapping;
    uint64_t pc, user_pc; /* of a sample, and at the start of its user chain; 0 if not given */
};

/* `bytes` is one whole record, aligned to 8, that the result borrows from. False if malformed. */
bool ring_record_parse(const struct perf_layout *layout, struct cursor bytes,
                       struct ring_record *record);

/* What is not in the layout is 0. */
struct perf_count {
    uint64_t id, count;
    uint64_t time_enabled, time_running;
};

/* One of a record's `counts`. False past the last. */
bool perf_count_at(const struct perf_layout *layout, struct cursor counts, size_t index,
                   struct perf_count *count);

/* Only the record's ID, or 0 if it has none. */
uint64_t ring_record_id(const struct perf_layout *layout, struct cursor bytes);

/* The kernel gives memory that is no file's such names as "//anon" and "[heap]". */
bool mapped_path_is_file(const char *path);
