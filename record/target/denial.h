/* Finds out why the kernel said no, and what would make it say yes. */
#pragma once

#include <stdint.h>

#include "format/base/error.h"

/* The name of the thread by which any sprof traces, and which lets go again at once. */
#define POLLER_NAME "sprof-poller"

/* perf_event_open failed with `code` even for sprof itself. The error's code is EACCES. */
MUST_CHECK struct error *explain_perf_denial(int code);

/* Access to one thread was refused with `code`. */
MUST_CHECK struct error *explain_target_denial(uint32_t tid, int code);

/* Checks that sprof may read a thread's stack and registers. */
MUST_CHECK struct error *check_may_inspect(uint32_t tid);

/* The same, and that it may also stop the thread by ptrace. */
MUST_CHECK struct error *check_may_trace(uint32_t tid);
