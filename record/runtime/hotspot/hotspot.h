/* Reads the frames of a thread of HotSpot: interpreted, compiled and inlined. */
#pragma once

#include "record/runtime/runtime_ops.h"

extern const struct runtime_ops hotspot_ops;
