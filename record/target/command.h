/* A command that sprof launches. It starts in two steps, so that sampling is ready first. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "format/base/error.h"

enum command_streams {
    STREAMS_KEPT,
    STREAMS_OUTPUT_TO_STDERR, /* sprof needs standard output */
    STREAMS_OFF_TERMINAL,     /* sprof needs the terminal: those that are on it get /dev/null */
};

struct command {
    const char *name;
    pid_t pid; /* 0 if there is none */
    int channel;
    int exit_fd; /* readable once it has ended; -1 where the kernel has no pidfd */
    bool ended;
    int status; /* as a shell would give it: 128 + N after a signal, 127 or 126 if it never ran */
};

/*
 * Forks a process that waits. Call it before changing any signal state or limit, which the
 * command would inherit. `environment` is added to its own, and ends in NULL. `user` may be NULL.
 */
MUST_CHECK struct error *command_prepare(struct command *command, char *const *arguments,
                                         char *const *environment, enum command_streams streams,
                                         const char *user);

/* Lets the process run the command, and returns once it does or cannot. */
MUST_CHECK struct error *command_release(struct command *command);

/* Whether it has been released, and has not ended. Does not block. */
bool command_is_running(struct command *command);

/* A command that was never released does not run. One that was is left alone. */
void command_deinit(struct command *command);
