/*
 * A shell sees only sprof. So when the command stops, sprof must stop too, or the shell would give
 * no prompt; and when either is continued, the other must be.
 */
#pragma once

#include "record/target/command.h"

/* The signal that has stopped the command, if sprof is to stop with it. Otherwise 0. */
int job_stop_to_follow(const struct command *command);

/* Stops with that signal, and returns when the job goes on. Call it while no thread is held. */
void job_follow_stop(const struct command *command, int witness_fd, int number);
