/* How well a recording went. Its figures add up when profiles merge. */
#pragma once

#include <stdint.h>

#define MAX_VALUE_TYPES 32

enum quality_figure {
    QUALITY_WALL_TIME,        /* pauses aside */
    QUALITY_CPU_TIME,         /* that the target used */
    QUALITY_SAMPLED_CPU_TIME, /* that samples stand for */
    QUALITY_RECORDER_CPU_TIME,
    QUALITY_SAMPLES,
    QUALITY_LOST_SAMPLES,
    QUALITY_LOST_RECORDS,
    QUALITY_THROTTLES,
    QUALITY_DAMAGED_BYTES,
    QUALITY_DAMAGED_SAMPLES,
    QUALITY_CUT_BYTES,
    QUALITY_UNFINISHED, /* recordings that lack their end */
    QUALITY_FILE_BYTES,
    QUALITY_POLLS,
    /* These count sampling periods, since a sample of a long wait stands for many. */
    QUALITY_PERIODS,
    QUALITY_UNNAMED, /* the innermost frame has no name */
    QUALITY_GUESSED, /* some frame was found without unwind data */
    QUALITY_JOINED,
    QUALITY_TRUNCATED_MOVED,
    QUALITY_TRUNCATED_DENIED,
    QUALITY_TRUNCATED_BOUND,
    QUALITY_TRUNCATED_NO_STACK,
    QUALITY_TRUNCATED_NO_BINARY,
    QUALITY_TRUNCATED_NO_RULE,
    QUALITY_TRUNCATED_BAD_FRAME,
    QUALITY_TRUNCATED_FRAME_POINTER,
    QUALITY_TRUNCATED_32_BIT,
    QUALITY_TRUNCATED_COPY,
    QUALITY_TRUNCATED_SCRIPT,
    QUALITY_SCRIPT_LATE, /* the thread was not held while its script frames were read */
    /* The part of four of those that is waiting. All are 0 where a file does not tell. */
    QUALITY_WAIT_PERIODS,
    QUALITY_WAITS_GUESSED,
    QUALITY_WAITS_JOINED,
    QUALITY_WAITS_SCRIPT_LATE,
    /* Those from here on do not count periods. */
    QUALITY_QUEUED_TIME, /* as in enum total */
    QUALITY_QUEUED_CPU_TIME,
    QUALITY_UNSELECTED_WALL_TIME, /* outside the stretch that was selected */
    QUALITY_FILTERS,              /* selections by anything but time */
    QUALITY_PAUSED_TIME,
    QUALITY_UNCOUNTED_TIME,
    QUALITY_FIRST_PERIODS,
    QUALITY_SAMPLED_FIRST_PERIODS,
    QUALITY_SPARED_TIME,
    QUALITY_DOUBTFUL_CPU_TIME,
    QUALITY_DOUBTFUL_WAIT_TIME,
    QUALITY_IDLE_TIME,
    QUALITY_ONLINE_TIME,
    QUALITY_MOST_RESIDENT, /* as in enum total: where profiles merge, the largest stands */
    QUALITY_RUNS, /* that were repeated and are kept apart; and the sums of their times' squares */
    QUALITY_WALL_SQUARES,
    QUALITY_CPU_SQUARES,
    QUALITY_FIGURE_COUNT,
};

#define FIRST_TRUNCATION QUALITY_TRUNCATED_MOVED
#define LAST_TRUNCATION QUALITY_TRUNCATED_SCRIPT

/* What is counted for each event. The numbers are part of the packed format. */
enum event_figure {
    /* Its part of the figures of these names. */
    PER_EVENT_SAMPLES,
    PER_EVENT_PERIODS,
    PER_EVENT_GUESSED,
    PER_EVENT_JOINED,
    PER_EVENT_SCRIPT_LATE,
    /* In its own unit. */
    PER_EVENT_SAMPLED,
    PER_EVENT_UNSAMPLED, /* counted, but not known where */
    PER_EVENT_FIGURE_COUNT,
};

struct quality {
    uint64_t figures[QUALITY_FIGURE_COUNT]; /* of all sources together */
    uint64_t events[MAX_VALUE_TYPES]
                   [PER_EVENT_FIGURE_COUNT]; /* by value; a file of CPU time has none */
};

static inline uint64_t quality_truncated(const struct quality *quality)
{
    uint64_t samples = 0;
    for (int cause = FIRST_TRUNCATION; cause <= LAST_TRUNCATION; cause++)
        samples += quality->figures[cause];
    return samples;
}
