/* Looks at a thread through /proc, without waking or stopping it. */
#pragma once

#include "format/base/error.h"
#include "record/poll/look.h"

struct thread_probe {
    uint32_t tid;
    int schedstat_fd, syscall_fd;
    int status_fd;        /* opened once it is needed */
    uint64_t preemptions; /* at the last reading */
};

/* How a thread has left its CPU. */
struct departures {
    uint64_t count;
    bool any_preempted; /* of those since the last reading; if not, it has blocked each time */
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
/* Costs as much as several of the others. */
bool probe_departures(struct thread_probe *probe, struct departures *departures);

enum thread_state probe_state(const struct thread_probe *probe, struct blocked_at *at);
