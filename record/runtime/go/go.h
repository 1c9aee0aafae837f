/* Finds the stacks of goroutines. Their frames are native, so there is nothing else to read. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops go_ops;
