/* Tells of the programs whose heap cannot be seen, wholly or in part. For the session's thread. */
#pragma once

#include "record/capture/feed.h"

/* Zero it, and set the first member. */
struct blind_spots {
    struct feed *feed;
    struct idmap expected; /* by pid: the programs that have begun, and not been accounted for */
    struct idmap arrivals; /* by pid: when it last sent a channel */
};

void blind_spots_deinit(struct blind_spots *spots);

/* The time is when the library began: it may be heard of only after the process's next exec. */
void blind_spots_note_arrival(struct blind_spots *spots, uint32_t pid, uint64_t time);

/* Give it every event but samples, in time order. */
void blind_spots_follow(struct blind_spots *spots, const struct event *event);

void blind_spots_conclude(struct blind_spots *spots);
