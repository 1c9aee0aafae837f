/* Errors are returned objects: NULL is success, and whoever receives one owns it. */
#pragma once

#include "format/base/macros.h"

struct error {
    int code; /* an errno value that callers may act on, or 0 */
    char *message;
};

MUST_CHECK struct error *error_new(const char *format, ...) PRINTF_LIKE(1);

/* Keeps `code` for the caller; the message is the text alone. */
MUST_CHECK struct error *error_coded(int code, const char *format, ...) PRINTF_LIKE(2);

/* Keeps `code` and appends its description to the text. */
MUST_CHECK struct error *error_os(int code, const char *format, ...) PRINTF_LIKE(2);

/* Puts "context: " before the message. Passes NULL through. */
MUST_CHECK struct error *error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Returns the first error that is not NULL, and destroys the other. */
MUST_CHECK struct error *error_first(struct error *first, struct error *second);

void error_destroy(struct error *error);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *failure_ = (call);                                                           \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

/* Only the system's words for an errno value, for a caller to give context to. */
struct error *error_plain(int code);
