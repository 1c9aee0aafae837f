/* The lock that lets one of a ractor's threads run at a time. */
#pragma once

#include "record/runtime/runtime_ops.h"

lock_finder ruby_lock_state;
