/* How a target is put to the user. */
#pragma once

#include "record/target/target.h"

/* Sets the description of one that is not a command, and notes what it has been found to hold. */
void describe_target(struct target *target, struct strtab *notices);

/* What to say of the processes that outlive a command, or NULL. For the caller to free. */
char *describe_leftovers(const u32_vec *pids);
