/*
 * Reads the switch records of a sample ring from a second thread, with no system call and no
 * effect on its reader. That releases what it has read, so a record counts only if the kernel
 * cannot have written over it by the time that it has been copied.
 */
#pragma once

#include <pthread.h>

#include "record/capture/switch_record.h"
#include "record/perf/ring.h"
#include "record/perf/triggers/triggers.h"

/* Set the first three, and zero the rest. */
struct switch_peek {
    const struct ring *ring;
    struct trigger_set *triggers;
    pthread_mutex_t lock;
    uint64_t position; /* atomic, and changed only under the lock */
    switch_record_vec saved;
};

void switch_peek_deinit(struct switch_peek *peek);

/* Appends what has come since the last call, unsorted. */
void switch_peek_take(struct switch_peek *peek, switch_record_vec *records);

/* For the ring's reader: keeps what the second thread would be too late for. It never blocks. */
void switch_peek_save(struct switch_peek *peek);
