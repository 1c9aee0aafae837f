/* Looks at a thread through /proc, without waking or stopping it. */
#pragma once

#include "format/base/error.h"
#include "format/event/event.h"

struct thread_probe {
    int schedstat_fd, syscall_fd;
};

/* Exact while the thread is off its CPU; otherwise `cpu` lags by up to a timer tick. */
struct thread_clocks {
    uint64_t cpu;
    uint64_t queued; /* time spent waiting for a CPU, counted when each wait ends */
    uint64_t slices; /* how often it has been given one */
};

enum thread_state {
    THREAD_GONE,
    THREAD_DENIED,
    THREAD_RUNNING, /* or waiting for a CPU */
    THREAD_BLOCKED,
};

struct blocked_at {
    int64_t syscall; /* negative outside one, as in a page fault or when stopped */
    uint64_t sp, pc;
    uint64_t arguments[6]; /* what their registers hold, whether or not the call takes them */
};

/* Fails if the kernel keeps no scheduler statistics. */
MUST_CHECK struct error *probe_check_kernel(void);

/* Returns 0 or an errno value. Close the probe either way. */
int probe_open(struct thread_probe *probe, uint32_t tid);
void probe_close(struct thread_probe *probe);

bool probe_clocks(const struct thread_probe *probe, struct thread_clocks *clocks);
enum thread_state probe_state(const struct thread_probe *probe, struct blocked_at *at);
