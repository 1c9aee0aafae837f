/* Reads the frames of a CRuby thread. */
#pragma once

#include "record/runtime/script_walk.h"

extern const struct script_ops ruby_ops;
