/* The signals that steer a recording, received through a descriptor. */
#pragma once

#include <sys/types.h>

#include "format/base/error.h"

struct signal_news {
    bool stop;             /* Ctrl-C, SIGTERM or their like */
    bool toggle;           /* SIGUSR2, an odd number of times */
    bool suspend;          /* Ctrl-Z */
    bool suspends_command; /* the command has had that too */
};

/* Takes the signals over for the rest of the process's life. SIGCHLD is blocked, for the poller. */
MUST_CHECK struct error *signals_open(int *fd);

/*
 * Reads what has arrived. A signal meant for the program goes on to `command`, unless that is 0
 * or the witness shows that it was sent there too. What the command and its descendants send to
 * their whole group is their own affair, and no news.
 */
struct signal_news signals_read(int fd, pid_t command, int witness_fd);

/*
 * Stops as that signal would by default, and returns when the process is continued. False if the
 * kernel would not stop it.
 */
bool signals_suspend(int number);

/* From now on, signals have their usual effects. */
void signals_close(void);

/* Acts as if the signal had come. Any thread may call it. */
void signals_pretend(int number);
