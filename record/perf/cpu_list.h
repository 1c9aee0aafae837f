/* The CPUs that a target can run on. */
#pragma once

#include "record/target/target.h"

/* Appends their numbers. Returns whether the kernel has others, which may come into use later. */
bool cpu_list_find(const struct target *target, u32_vec *numbers);
