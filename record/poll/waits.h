/* Turns what a thread's ledger charges into samples, and reads the stacks that they need. */
#pragma once

#include "record/capture/capture.h"
#include "record/poll/causes/causes.h"

struct wait_recorder {
    struct capture *capture;
    struct attribute_list joined; /* scratch */
    uint32_t source;
    bool looks_into_queues; /* there are no stops to show where a thread waits for a CPU */
    struct place_finder finder;
    struct cause_finder causes;
    /* May be NULL. The thread is then checked to have stood still for this too. */
    void (*stack_was_read)(struct wait_recorder *recorder, const struct watched_thread *thread,
                           const struct event *sample);
    uint64_t earliest;      /* no sample may bear a time before this */
    uint64_t doubtful_time; /* atomic */
};

/* `at` is where a blocked thread is. The look's clocks may be replaced with more exact ones. */
void waits_charge(struct wait_recorder *recorder, struct watched_thread *thread, struct look *look,
                  const struct blocked_at *at);

/* Sends what has been saved up of a wait before that time. */
void waits_flush(struct wait_recorder *recorder, struct watched_thread *thread, uint64_t time);

/* Sends what has been charged but not sent. */
void waits_close(struct wait_recorder *recorder, struct watched_thread *thread);
