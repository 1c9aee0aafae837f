/*
 * A mechanism that takes samples of live processes, for one source or several. A session may run
 * several at once. All put their events in its feed, and are called on its thread unless it says
 * otherwise here.
 */
#pragma once

#include "record/capture/feed.h"
#include "record/capture/switch_record.h"
#include "record/events/event_list.h"
#include "record/target/target.h"

struct sampler_options {
    struct event_list events;
    uint64_t
        frequency; /* the default; once the events are finished, that of the first if it has one */
    bool kernel;   /* sample it too, where that is allowed */
    bool frame_pointers; /* let the kernel walk them, and copy little stack */
    bool wall;           /* sample waiting too */
    bool tasks;          /* and that of suspended tasks */
    bool variables;      /* read those of script frames: only for what is never stored */
    bool scripts;        /* read the frames of interpreted code */
    bool cuts_transfers; /* stop threads even if their long reads and writes then come back short */
    bool start_paused;
    bool no_command_lines;
    enum {
        HEAP_UNWANTED,
        HEAP_BY_LIBRARY,
        HEAP_BY_FAULTS, /* which stand in for it where nothing is launched */
    } heap;
    enum {
        WAKERS_IF_AT_HAND, /* to root, where tracefs is mounted */
        WAKERS_WANTED,
        WAKERS_UNWANTED,
    } wakers;
};

/* These outlive the sampler. */
struct sampler_context {
    const struct sampler_options *options;
    const struct target *target;
    struct feed *feed;
    struct source_list *sources; /* it adds its own, once its creation cannot fail */
    struct sampler *first;       /* of the session's, or NULL for that one */
};

/* All but `begin`, `set_paused`, `progress`, `stop` and `destroy` may be NULL. */
struct sampler_ops {
    /* Once a launched command runs, or right away after attaching. */
    void (*begin)(struct sampler *sampler);
    /* When it returns from pausing, no thread is being held. */
    void (*set_paused)(struct sampler *sampler, bool paused);
    /* The stream will be cut at this time, so nothing from before it may be sent as later. */
    void (*set_mark)(struct sampler *sampler, uint64_t time);
    /* These processes have come to belong to the target. It may be sampling some already. */
    void (*adopt)(struct sampler *sampler, const u32_vec *pids, uint64_t drained_until);
    /* Does what cannot wait: when a descriptor that the feed watches is readable. */
    void (*attend)(struct sampler *sampler);
    /* Is shown every event but samples as soon as any sampler has it, on that one's thread. */
    void (*notice)(struct sampler *sampler, const struct event *event);
    /* The time up to which all its events are queued. All before `drained_until` have been sent. */
    uint64_t (*progress)(struct sampler *sampler, uint64_t drained_until);
    /* Is shown all events in time order. It may change one, and returns false to drop it. */
    bool (*settle)(struct sampler *sampler, struct queued_event *queued);
    /* For one other thread: appends the records since its last call. False if there are never any.
     */
    bool (*read_switches)(struct sampler *sampler, switch_record_vec *records);
    /* Adds to the totals what it knows. */
    void (*count)(struct sampler *sampler, struct totals *totals);
    /* Lets go of the target, leaving it as it was found. */
    void (*stop)(struct sampler *sampler);
    /* Queues what it can tell only when all its samples have been settled. */
    void (*conclude)(struct sampler *sampler);
    void (*destroy)(struct sampler *sampler);
};

/* Embed this in the implementation. */
struct sampler {
    const struct sampler_ops *ops;
    const char *name;
    uint32_t flags;        /* enum recording_flag */
    bool bears_long_steps; /* it misses nothing if it is seldom asked for its progress */
    uint64_t start_time;
};
