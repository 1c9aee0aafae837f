#include "format/base/error.h"

#include <string.h>

#include "format/base/alloc.h"

static struct error *adopt(int code, char *message)
{
    struct error *error = NEW(struct error);
    error->code = code;
    error->message = message;
    return error;
}

struct error *error_new(const char *format, ...)
{
    return adopt(0, FORMAT_ARGUMENTS(format));
}

struct error *error_coded(int code, const char *format, ...)
{
    return adopt(code, FORMAT_ARGUMENTS(format));
}

struct error *error_os(int code, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    return adopt(code, xasprintf("%s: %s", text, strerror(code)));
}

struct error *error_context(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *cause = error->message;
    error->message = xasprintf("%s: %s", context, cause);
    return error;
}

struct error *error_first(struct error *first, struct error *second)
{
    if (!first)
        return second;
    error_destroy(second);
    return first;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}

struct error *error_plain(int code)
{
    return error_coded(code, "%s", strerror(code));
}
