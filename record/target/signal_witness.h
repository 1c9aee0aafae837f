/*
 * Tells a signal sent to sprof from one sent to its whole process group, which the command has had
 * too. Nothing in a signal says which it was, so a small process waits in the group and is asked.
 */
#pragma once

#include <stdbool.h>

/* Call it before starting threads. Returns -1, or a descriptor whose closing ends the witness. */
int signal_witness_start(void);

/* Whether the witness has had this signal since it was last asked. */
bool signal_witness_saw(int fd, int number);
