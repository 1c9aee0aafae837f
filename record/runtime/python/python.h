/* Reads the frames of a CPython thread. */
#pragma once

#include "record/runtime/script_walk.h"

extern const struct script_ops python_ops;
