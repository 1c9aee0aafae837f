/* The records that the kernel writes to perf_event rings. */
#pragma once

#include <linux/perf_event.h>

#include "format/base/cursor.h"
#include "format/event/event.h"

/* The parts of an event's attributes that shape its records. */
struct perf_layout {
    const struct arch *arch;
    uint64_t sample_type, read_format;
    uint64_t user_registers;
    bool has_trailer, has_branch_index, has_branch_counters;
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
};

struct ring_record {
    enum ring_record_kind kind;
    struct event event; /* its time, pid and tid are set for every kind */
    uint64_t id;        /* of the event that was opened, also in the tasks that inherited it */
    uint64_t lost;
    /* Of a sample that reads its whole group: the words of each member's count and ID. */
    struct cursor group_counts;
    bool in_kernel;
    uint64_t pc, user_pc; /* of a sample, and at the start of its user chain; 0 if not given */
};

/* `bytes` is one whole record, aligned to 8, that the result borrows from. False if malformed. */
bool ring_record_parse(const struct perf_layout *layout, struct cursor bytes,
                       struct ring_record *record);

/* Takes the next member from a sample's `group_counts`. False after the last. */
bool perf_group_next(const struct perf_layout *layout, struct cursor *counts, uint64_t *id,
                     uint64_t *count);

/* Only the record's ID, or 0 if it has none. */
uint64_t ring_record_id(const struct perf_layout *layout, struct cursor bytes);

/* The kernel gives memory that is no file's such names as "//anon" and "[heap]". */
bool mapped_path_is_file(const char *path);
