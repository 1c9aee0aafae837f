/* Reads the frames of a thread of V8: interpreted, baseline, optimised and inlined. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops v8_ops;
