/*
 * Adds an EVENT_PROCESS to the feed for each process. One is read as soon as it is found, runs a
 * new program or takes a new name. After that it is read only if it gets samples, ever more seldom.
 *
 * A reading goes by pid, so it may race with an exec, or with the pid's next owner. It is therefore
 * dated by its end and waits its turn among the other events. It counts only if the program that is
 * running by then began before the reading did.
 */
#pragma once

#include "record/capture/feed.h"

/* Lets something be done so many times a second, and all of a second's at once. */
struct allowance {
    uint64_t spent_until;
};

struct process_watch {
    struct feed *feed;
    bool reads_command_lines;
    bool has_stopped; /* atomic */

    pthread_mutex_t lock; /* for these three */
    struct idmap unready; /* by pid, the tries that are left: its exec has no arguments yet */
    struct allowance for_names;
    uint32_t just_found; /* a pid */

    /* The session's thread's. */
    struct idmap known; /* by pid */
    struct allowance for_samples;
    uint64_t next_sweep;
};

void process_watch_init(struct process_watch *watch, struct feed *feed, bool reads_command_lines);
void process_watch_deinit(struct process_watch *watch);

/* Show it every event but samples as soon as there is one, on any thread. */
void process_watch_notice(struct process_watch *watch, const struct event *event);

/* Tries again those that were caught in the middle of an exec. */
void process_watch_retry(struct process_watch *watch);

/* Show it all events in time order. It trims a reading to what is news, or returns false. */
bool process_watch_settle(struct process_watch *watch, struct event *event);

/* Nothing is read after this, since nothing would tell of an exec. */
void process_watch_stop(struct process_watch *watch);
