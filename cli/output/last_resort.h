/*
 * How sprof ends when memory runs out. It must outlast a command that it has launched: a shell or a
 * service manager takes sprof's end for the command's, and a container ends with it. So sprof runs
 * itself afresh, which frees all memory and lets go of every thread, only to wait for the command.
 */
#pragma once

#include "record/session.h"

/* The new sprof's first argument. The command's ID and the status of a failure follow. */
#define AWAIT_OPTION "--await-command"

/* From now on, running out of memory ends sprof with this status. */
void last_resort_set_status(int status);

/* Names the session whose command is to be outlasted. Give it NULL before that is destroyed. */
void last_resort_set_session(struct session *session);

/* What the new sprof does. Returns the status to exit with. */
int last_resort_await(const char *command_pid, const char *failure_status);
