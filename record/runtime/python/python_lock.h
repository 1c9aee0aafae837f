/* CPython's global interpreter lock. */
#pragma once

#include "record/runtime/runtime_ops.h"

lock_finder python_lock_state;
