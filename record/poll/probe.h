/* Looks at a thread through /proc, without waking or stopping it. */
#pragma once

#include "format/base/error.h"
#include "record/poll/look.h"

struct thread_probe {
    int schedstat_fd, syscall_fd;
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
