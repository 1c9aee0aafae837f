/* Reads the frames of a CRuby thread. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops ruby_ops;
