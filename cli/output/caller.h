/* How sprof runs for a program that has called sprof_start: see client/protocol.h. */
#pragma once

#include <stdbool.h>

/* Leaves the program's family, and keeps none of its files. False if there is no such caller. */
bool caller_begin(void);

bool caller_is_there(void);

/* A failure from now on is the fault of the options. */
void caller_note_mistake(void);

/* Tells the caller how it went, and returns the status. */
int caller_finish(int status);
