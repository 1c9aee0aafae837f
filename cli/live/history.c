#include "cli/live/history.h"

#include <poll.h>

#include "format/base/clock.h"
#include "format/base/pool.h"
#include "format/profile/heap.h"
#include "report/query/identity/namesakes.h"
#include "report/query/merge.h"

#define PEER_CHECK_INTERVAL (250 * MILLISECOND)

struct collector {
    struct profile *profile;
    uint64_t duration, collected;
    bool has_begun; /* the window that was open when it came has passed */
};

static uint64_t length_of(const struct profile *window)
{
    return window->quality.figures[QUALITY_WALL_TIME];
}

/* The patterns were checked when they were given, and all windows measure the same. */
static void add_window(const struct history *history, struct profile *to,
                       const struct profile *window)
{
    error_destroy(profile_merge(to, window, &history->reading->selection));
}

static bool is_satisfied(const struct collector *collector)
{
    return collector->collected + 50 * MILLISECOND >= collector->duration;
}

static void take(struct window_sink *sink, struct profile *window)
{
    struct history *history = CONTAINER_OF(sink, struct history, sink);
    window->own_code = &history->reading->own_code;
    profile_choose_frames(window, history->reading->frames);
    error_destroy(choose_value(window, history->reading->value));
    const struct selection *selection = &history->reading->selection;
    if (selection->focus || selection->ignore || selection->hide)
        profile_tell_apart(window); /* they may name a title */
    pthread_mutex_lock(&history->lock);
    VEC_FOR (each, &history->collectors) {
        struct collector *collector = *each;
        if (collector->has_begun && !is_satisfied(collector)) {
            add_window(history, collector->profile, window);
            collector->collected += MAX(length_of(window), history->tick);
        }
        collector->has_begun = true;
    }
    VEC_PUSH(&history->windows, window);
    if (history->windows.count >
        MAX((history->span + history->tick / 2) / history->tick, UINT64_C(1))) {
        profile_destroy(history->windows.items[0]);
        VEC_SPLICE(&history->windows, 0, 1, 0);
    }
    history->generation++;
    pthread_cond_broadcast(&history->changed);
    pthread_mutex_unlock(&history->lock);
}

void history_init(struct history *history, const struct reading *reading, uint64_t span,
                  uint64_t tick)
{
    *history = (struct history){.sink.take = take,
                                .reading = reading,
                                .span = span,
                                .tick = tick,
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&history->changed);
}

void history_deinit(struct history *history)
{
    history_clear(history);
    VEC_FREE(&history->windows);
    VEC_FREE(&history->collectors);
    pthread_cond_destroy(&history->changed);
}

void history_end(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    history->has_ended = true;
    pthread_cond_broadcast(&history->changed);
    pthread_mutex_unlock(&history->lock);
}

void history_clear(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    VEC_FOR (window, &history->windows)
        profile_destroy(*window);
    history->windows.count = 0;
    history->generation++;
    pthread_mutex_unlock(&history->lock);
}

uint64_t history_generation(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    const uint64_t generation = history->generation;
    pthread_mutex_unlock(&history->lock);
    return generation;
}

void history_merge(struct history *history, struct profile *profile)
{
    pthread_mutex_lock(&history->lock);
    VEC_FOR (window, &history->windows)
        add_window(history, profile, *window);
    pthread_mutex_unlock(&history->lock);
    profile_settle_peak(profile);
    profile_tell_apart(profile);
}

static bool has_gone(int socket)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
}

void history_collect(struct history *history, uint64_t duration, int socket,
                     struct profile *profile)
{
    struct collector collector = {.profile = profile, .duration = duration};
    pthread_mutex_lock(&history->lock);
    VEC_PUSH(&history->collectors, &collector);
    while (!is_satisfied(&collector) && !history->has_ended && !has_gone(socket))
        condition_wait_until(&history->changed, &history->lock, clock_now() + PEER_CHECK_INTERVAL);
    size_t index = 0;
    while (history->collectors.items[index] != &collector)
        index++;
    VEC_SPLICE(&history->collectors, index, 1, 0);
    pthread_mutex_unlock(&history->lock);
    profile_tell_apart(profile);
}
