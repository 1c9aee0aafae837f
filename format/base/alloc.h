/* Allocation that cannot fail: running out of memory ends the process with a message. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "format/base/macros.h"

_Noreturn void out_of_memory(void);

/* Has that call `last_resort` after its message, on any one thread. If it returns, the status is 1.
 */
void on_out_of_memory(void (*last_resort)(void));

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xrealloc(void *block, size_t size); /* libiberty calls this and xmalloc too */
void *xreallocarray(void *block, size_t count, size_t size);
void *xcopy(const void *source, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
char *xasprintf(const char *format, ...) PRINTF_LIKE(1);
char *xvasprintf(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/* In a function like printf: its text, for the caller to free. */
#define FORMAT_ARGUMENTS(format)                                                                   \
    __extension__({                                                                                \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *text_ = xvasprintf(format, arguments_);                                              \
        va_end(arguments_);                                                                        \
        text_;                                                                                     \
    })

/* Has malloc keep what is freed: giving it back would only mean faulting it in again. */
void keep_freed_memory(void);

/*
 * For a block that will be filled, and read in no order. It does nothing to one of a few megabytes:
 * a virtual machine may have given its free huge pages to its host, and they are slow to get back.
 */
void prefer_huge_pages(void *block, size_t size);

/* Zeroed objects. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)xcalloc(count, sizeof(type)))

static inline void free_indirect(const void *pointer_address)
{
    free(*(void *const *)pointer_address);
}
#define AUTO_FREE CLEANUP(free_indirect)

/* Moves a pointer out of a variable, so that its cleanup does nothing. */
#define TAKE(variable)                                                                             \
    __extension__({                                                                                \
        __auto_type taken_ = (variable);                                                           \
        (variable) = NULL;                                                                         \
        taken_;                                                                                    \
    })
