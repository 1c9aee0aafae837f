/* Reads the frames of a CPython thread. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops python_ops;
