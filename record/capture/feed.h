/*
 * Where all of a session's samplers put their events. Samples come by way of capture.h. The others
 * are shown at once to those who must not wait for their turn, and then queued. Any thread may add.
 */
#pragma once

#include "record/capture/event_queue.h"
#include "record/runtime/runtimes.h"

/* It must not move. */
struct feed {
    struct event_sink sink; /* does as feed_add, and never fails */
    struct event_queue queue;
    struct binaries *binaries;
    struct runtimes *runtimes;
    bool reads_scripts;
    struct script_extras extras; /* set it before there is any capture */
    struct event_sink *listener; /* must not fail */
    size_t stream_count;
    int urgent_fd; /* readable when a descriptor that it watches is; -1 if there are none */
};

/* `binaries` and `listener` must outlive it. It must outlive the last use of its samples. */
void feed_init(struct feed *feed, struct binaries *binaries, bool reads_scripts,
               struct event_sink *listener);
void feed_deinit(struct feed *feed);

/* For any event but a sample. */
void feed_add(struct feed *feed, const struct event *event);
void feed_note(struct feed *feed, uint64_t time, const char *format, ...) PRINTF_LIKE(3);

/* Has the samplers attended to whenever the descriptor is readable. Returns 0 or an errno value. */
int feed_watch(struct feed *feed, int fd);

/* Call it before attending, so that `urgent_fd` is not readable again for the same news. */
void feed_acknowledge(struct feed *feed);
