/*
 * Joins samples to their deferred user chains. The kernel writes such a chain once the thread is
 * about to return to user space, which may be long after the sample. So a sample waits here until
 * its chain comes, or the thread does something that shows that it will not. Each thread's records
 * stay in order.
 */
#pragma once

#include "format/base/idmap.h"
#include "format/perf/kept_record.h"

/* Zeroed but for `sink`, it is empty. */
struct deferred_chains {
    struct ring_record_sink *sink;
    struct idmap threads;
};

void deferred_chains_deinit(struct deferred_chains *chains);

/* Takes every record, in time order, and frees it in the end. */
MUST_CHECK struct error *deferred_chains_take(struct deferred_chains *chains,
                                              struct kept_record *kept);

/* Sends the samples that still wait. */
MUST_CHECK struct error *deferred_chains_finish(struct deferred_chains *chains);
