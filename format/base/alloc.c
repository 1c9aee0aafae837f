#include "format/base/alloc.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*end_process)(void);

void on_out_of_memory(void (*last_resort)(void))
{
    end_process = last_resort;
}

void out_of_memory(void)
{
    static pid_t first_thread;
    pid_t earlier = 0;
    if (__atomic_compare_exchange_n(&first_thread, &earlier, gettid(), false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE)) {
        fputs("sprof: out of memory\n", stderr);
        if (end_process)
            end_process();
        exit(EXIT_FAILURE);
    }
    while (earlier != gettid()) /* that thread ends the process */
        pause();
    _exit(EXIT_FAILURE);
}

static void *checked(void *block)
{
    if (!block)
        out_of_memory();
    return block;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *xrealloc(void *block, size_t size)
{
    return xreallocarray(block, 1, size);
}

void keep_freed_memory(void)
{
#ifdef M_TOP_PAD
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    mallopt(M_TOP_PAD, 4 * MIB);
#endif
}

void prefer_huge_pages(void *block, size_t size)
{
    const size_t page_offset = (uintptr_t)block % (size_t)getpagesize();
    if (size >= 32 * MIB)
        madvise((char *)block - page_offset, size + page_offset, MADV_HUGEPAGE);
}

void *xcopy(const void *source, size_t size)
{
    void *copy = xmalloc(size);
    return size ? memcpy(copy, source, size) : copy;
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *xasprintf(const char *format, ...)
{
    return FORMAT_ARGUMENTS(format);
}
