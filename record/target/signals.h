/* The signals that steer a recording, received through a descriptor. */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"

struct signal_news {
    bool stop;    /* Ctrl-C, SIGTERM or their like */
    bool toggle;  /* SIGUSR2, an odd number of times */
    bool suspend; /* Ctrl-Z */
};

/* Takes the signals over for the rest of the process's life. SIGCHLD is blocked, for the poller. */
MUST_CHECK struct error *signals_open(int *fd);

/*
 * Reads what has arrived. A signal meant for the program goes on to `command`, unless that is 0
 * or the witness shows that it was sent there too.
 */
struct signal_news signals_read(int fd, pid_t command, int witness_fd);

/* Does what Ctrl-Z would have done, and returns when the process is continued. */
void signals_suspend(void);

/* From now on, signals have their usual effects. */
void signals_close(void);

/* Acts as if the signal had come. Any thread may call it. */
void signals_pretend(int number);
