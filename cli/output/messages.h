/* What sprof says on standard error, and how it ends. */
#pragma once

#include "format/base/error.h"

enum exit_status {
    EXIT_USAGE = 2,
    EXIT_RECORD_FAILED = 125,
};

/* "sprof: ..." on a line, with control characters escaped. */
void say(const char *format, ...) PRINTF_LIKE(1);

/* Says the error and destroys it. Returns `status`, or 0 if there is no error. */
int fail(struct error *error, int status);
