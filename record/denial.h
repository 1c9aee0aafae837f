/* Finds out why the kernel said no, and what would make it say yes. */
#pragma once

#include <stdint.h>

#include "format/base/error.h"

/* perf_event_open failed with `code` even for sprof itself. The error's code is EACCES. */
MUST_CHECK struct error *explain_perf_denial(int code);

/* Access to one thread was refused with `code`. */
MUST_CHECK struct error *explain_target_denial(uint32_t tid, int code);
