/* The frames at the inner end of an allocation's stack that only hand memory out. */
#pragma once

#include "format/profile/profile.h"

/* Takes them off the stacks of all samples of the heap. The functions must have their names. */
void trim_allocators(struct profile *profile);
