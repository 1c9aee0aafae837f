/*
 * Tells a signal sent to sprof from one sent to its whole process group, which the command has had
 * too. Nothing in a signal says which it was, so a small process waits in the group and is asked.
 * It also looks out for the command while sprof is stopped.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call it before starting threads. Returns -1, or a descriptor whose closing ends the witness. */
int signal_witness_start(pid_t command);

/* Whether the witness has had this signal since it was last asked. */
bool signal_witness_saw(int fd, int number);

/* While it keeps watch, sprof gets SIGCONT as soon as the command is not stopped. */
void signal_witness_keep_watch(int fd, bool keeps_watch);
