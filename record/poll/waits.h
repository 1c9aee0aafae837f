/* Turns what a thread's ledger charges into samples, and reads the stacks that they need. */
#pragma once

#include "record/capture/capture.h"
#include "record/poll/watched.h"

struct wait_recorder {
    struct capture *capture;
    uint32_t source;
};

/* `at` is where a blocked thread is. The look's clocks may be replaced with more exact ones. */
void waits_charge(const struct wait_recorder *recorder, struct watched_thread *thread,
                  struct look *look, const struct blocked_at *at);

/* Sends what has been charged but not sent. */
void waits_close(const struct wait_recorder *recorder, struct watched_thread *thread);
