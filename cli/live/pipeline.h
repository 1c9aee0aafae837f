/*
 * Joins a sampler to the resolver, which cuts a profile at the end of each window. The resolver has
 * a thread of its own, so that slow symbols never hold up sampling.
 */
#pragma once

#include "format/profile/profile.h"
#include "record/session.h"
#include "symbol/find/search.h"

/* Embed this in the consumer. It is called on the resolver's thread, and takes the profile over. */
struct window_sink {
    void (*take)(struct window_sink *sink, struct profile *window);
};

struct pipeline_options {
    const struct session_options *session;
    struct search search;
    uint64_t window; /* they end at its multiples by the wall clock */
    struct window_sink *sink;
    const struct attribute_set *attributes; /* for every sample to bear, or NULL */
};

struct pipeline;

/* Call it before there are other threads. What the options point to must outlive the pipeline,
 * which is to be destroyed even on failure. */
MUST_CHECK struct error *pipeline_start(const struct pipeline_options *options,
                                        struct pipeline **pipeline);
void pipeline_destroy(struct pipeline *pipeline);

struct session *pipeline_session(struct pipeline *pipeline);

/* Samples until the session ends. Returns once the sink has the last window. */
MUST_CHECK struct error *pipeline_run(struct pipeline *pipeline, enum session_state *state);

/* Says the error and destroys it. Waits for the command, and returns the status to exit with. */
int pipeline_status(struct pipeline *pipeline, struct error *error);
