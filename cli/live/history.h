/* The latest windows of a live profile. Any thread may use it. */
#pragma once

#include <pthread.h>

#include "cli/live/pipeline.h"
#include "cli/options/reading.h"

struct history {
    struct window_sink sink;
    const struct reading *reading; /* which frames, samples and value to keep */
    uint64_t span, tick;           /* how long a stretch to keep, and the length of a window */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    VEC(struct profile *) windows; /* the oldest first */
    VEC(struct collector *) collectors;
    uint64_t generation; /* counts the changes */
    bool has_ended;
};

/* It must not move. */
void history_init(struct history *history, const struct reading *reading, uint64_t span,
                  uint64_t tick);
void history_deinit(struct history *history);

/* No more windows will come. */
void history_end(struct history *history);
void history_clear(struct history *history);

uint64_t history_generation(struct history *history);

/* Fills an empty profile with the windows that there are. With none, it gets no values either. */
void history_merge(struct history *history, struct profile *profile);

/*
 * Fills an empty profile with the windows that begin from now on, until they last so long, no more
 * will come, or the peer of the socket has gone.
 */
void history_collect(struct history *history, uint64_t duration, int socket,
                     struct profile *profile);
