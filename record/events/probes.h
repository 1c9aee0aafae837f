/*
 * Kprobes and uprobes, registered in tracefs so that they can be opened as tracepoints. Those that
 * perf_event_open makes by itself need no cleaning up, but cannot be inherited: the kernel would
 * read their names from the forking target's memory, and fail its fork. So a small process waits
 * for sprof to end, in whatever way, and then removes them.
 */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"

/* Zero it to begin. */
struct probes {
    pid_t cleaner; /* 0 until it is started */
    int cleaner_fd;
    int folder_fd;
    unsigned count;
    char group[32];
};

/* Fails if this user cannot register any. */
MUST_CHECK struct error *probes_open(struct probes *probes);

/* Returns once they are removed. Their events must have been closed. */
void probes_close(struct probes *probes);

/* `kind` is "kprobe" or "uprobe". */
bool probes_can_be_had(const char *kind);

/* These give the ID of the new tracepoint. */
MUST_CHECK struct error *probes_add_kernel(struct probes *probes, const char *function,
                                           uint64_t *id);
MUST_CHECK struct error *probes_add_user(struct probes *probes, int binary_fd, uint64_t file_offset,
                                         uint64_t *id);
