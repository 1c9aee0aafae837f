/* Runs a session into a file. */
#pragma once

#include "format/event/writer.h"
#include "record/recording_file.h"
#include "record/session.h"
#include "record/stream/encoder.h"

/* The smallest limit that leaves room for samples. */
#define MIN_RECORDING_SIZE (16 * KIB)

struct recorder {
    struct session *session;
    struct writer writer; /* its counts say what has been written */
    struct recording_file file;
    bool is_spoilt; /* another program has changed the file */
    struct totals totals;
    uint32_t flags; /* enum recording_flag */
    uint64_t wall_time;
    struct strtab notes;         /* the first few */
    struct error *store_problem; /* it does not spoil the recording */

    /* Private. */
    struct event_sink sink;
    struct encoder encoder;
    uint64_t max_size;
    uint64_t start_time;
    bool full;
};

/* `max_size` may be 0. The recorder must not move. Deinitialise it even if starting fails. */
void recorder_init(struct recorder *recorder, const struct session_options *options,
                   uint64_t max_size);
void recorder_deinit(struct recorder *recorder);

/* Only when it succeeds does an earlier file at `path` become PATH.old. */
MUST_CHECK struct error *recorder_start(struct recorder *recorder, const char *path);

/* Records until the session ends or writing fails. Either way, the target is let go. */
MUST_CHECK struct error *recorder_run(struct recorder *recorder, enum session_state *state);

/* Afterwards, and again once the command has ended: as recording_file_put_back. */
MUST_CHECK struct error *recorder_secure(struct recorder *recorder, bool *was_displaced);
