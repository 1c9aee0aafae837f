/* A source of events from live processes. The caller owns the loop. */
#pragma once

#include "format/event/event.h"
#include "record/proc/binaries.h"
#include "record/target/target.h"

struct runtimes;

struct sampler_options {
    const char *event_name;
    uint64_t frequency;
    bool kernel;         /* sample it too, where that is allowed */
    bool inherit;        /* follow child processes */
    bool frame_pointers; /* let the kernel walk them, and copy little stack */
    bool wall;           /* sample waiting too */
    bool scripts;        /* read Python and Ruby frames */
    bool start_paused;
};

/* These outlive the sampler. */
struct sampler_context {
    const struct sampler_options *options;
    const struct target *target;
    struct binaries *binaries;
    struct runtimes *runtimes; /* NULL if no script frames are to be read */
};

struct sampler;

struct sampler_ops {
    /* Call it once a launched command runs, or right away after attaching. */
    void (*begin)(struct sampler *sampler);
    /* When it returns from pausing, no thread is being held. */
    void (*set_paused)(struct sampler *sampler, bool paused);
    /* Does what cannot wait. Call it whenever `urgent_fd` is readable. */
    void (*attend)(struct sampler *sampler);
    /*
     * Sends the events up to `*until` whose order is settled: after `stop`, all. Lowers `*until` to
     * the time up to which all have been sent. Call it every 50 ms or so.
     */
    struct error *(*drain)(struct sampler *sampler, uint64_t *until, struct event_sink *sink);
    /* Fills in the totals that it knows. */
    void (*count)(struct sampler *sampler, struct totals *totals);
    /* Lets go of the target, leaving it as it was found. */
    void (*stop)(struct sampler *sampler);
    void (*destroy)(struct sampler *sampler);
};

/* Embed this in the implementation. */
struct sampler {
    const struct sampler_ops *ops;
    int urgent_fd; /* or -1 */
    uint64_t start_time;
    struct source source;
    struct start_event description; /* the fields that are about sampling */
};
