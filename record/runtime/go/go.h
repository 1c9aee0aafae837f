/* Finds the stacks of goroutines. Their frames are native. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops go_ops;
