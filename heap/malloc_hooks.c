/* The C library's functions, in front of whichever allocator comes next. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "heap/hooks.h"

static void free_at_first(void *block);

/* A thread's first call never passes unsampled, so only `free` can come before these are found. */
static struct {
    __typeof__(malloc) *malloc, *valloc;
    __typeof__(calloc) *calloc, *aligned_alloc, *memalign;
    __typeof__(realloc) *realloc;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(free) *free;
    __typeof__(mmap) *mmap;
} next = {.free = free_at_first};

static struct {
    size_t calloc, realloc, aligned_alloc, memalign, posix_memalign, valloc;
} counted = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};

#define FIND(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))

bool find_allocator(void)
{
    static PER_THREAD bool is_searching;
    static bool is_found;
    if (LOAD(is_found) || is_searching)
        return !is_searching;
    is_searching = true;
    FIND(malloc);
    FIND(free);
    FIND(calloc);
    FIND(realloc);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(posix_memalign);
    FIND(valloc);
    FIND(mmap);
    is_searching = false;
    STORE(is_found, true);
    return true;
}

static void free_at_first(void *block)
{
    if (block && find_allocator())
        next.free(block);
}

/* The call is made in one of two places, so that the usual one is a jump. */
#define ALLOCATE(size, call)                                                                       \
    (passes_unsampled(size) ? (call) : find_allocator() ? note_block(call, size) : NULL)

static __attribute__((noinline)) void *malloc_slowly(size_t size)
{
    return find_allocator() ? note_block(next.malloc(size), size) : NULL;
}

EXPORTED void *malloc(size_t size)
{
    return passes_unsampled(size) ? next.malloc(size) : malloc_slowly(size);
}

static __attribute__((noinline)) void free_slowly(void *block)
{
    note_free(block);
    next.free(block);
}

EXPORTED void free(void *block)
{
    (may_be_sampled(block) ? free_slowly : next.free)(block);
}

EXPORTED void free_sized(void *block, size_t size);
EXPORTED void free_aligned_sized(void *block, size_t alignment, size_t size);

void free_sized(void *block, size_t size __attribute__((unused)))
{
    free(block);
}

void free_aligned_sized(void *block, size_t alignment __attribute__((unused)),
                        size_t size __attribute__((unused)))
{
    free(block);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    size_t total;
    total = __builtin_mul_overflow(count, size, &total) ? 0 : total & counted.calloc;
    return ALLOCATE(total, next.calloc(count, size));
}

EXPORTED void *realloc(void *old, size_t size)
{
    /* With no block, it may be passed on to malloc even where it otherwise is not. */
    if (!old)
        return malloc(size);
    const size_t total = size & counted.realloc;
    if (!may_be_sampled(old))
        return ALLOCATE(total, next.realloc(old, size));
    const uint32_t number = begin_move(old);
    void *block = next.realloc(old, size);
    end_move(old, number, block || !size);
    return note_block(block, total);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATE(size & counted.aligned_alloc, next.aligned_alloc(alignment, size));
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return ALLOCATE(size & counted.memalign, next.memalign(alignment, size));
}

EXPORTED void *valloc(size_t size)
{
    return ALLOCATE(size & counted.valloc, next.valloc(size));
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (passes_unsampled(size & counted.posix_memalign))
        return next.posix_memalign(block, alignment, size);
    const int code = find_allocator() ? next.posix_memalign(block, alignment, size) : ENOMEM;
    note_block(code ? NULL : *block, size & counted.posix_memalign);
    return code;
}

/* A mere reservation of addresses is no memory. */
EXPORTED void *mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    void *mapping =
        find_allocator() ? next.mmap(address, size, access, flags, fd, offset) : MAP_FAILED;
    if (mapping != MAP_FAILED && flags & MAP_ANONYMOUS && access != PROT_NONE)
        note_mapping(size);
    return mapping;
}

EXPORTED void *large_mmap(void *address, size_t size, int access, int flags, int fd,
                          off_t offset) __asm__("mmap64");

void *large_mmap(void *address, size_t size, int access, int flags, int fd, off_t offset)
{
    return mmap(address, size, access, flags, fd, offset);
}

/* AddressSanitizer's runtime would refuse to start behind another library. */
EXPORTED const char *sanitizer_options(void) __asm__("__asan_default_options");

const char *sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}

#define TRY_OUT(name, block, call)                                                                 \
    do {                                                                                           \
        const uint64_t saved = begin_trial();                                                      \
        (void)(call);                                                                              \
        counted.name = end_trial(saved);                                                           \
        next.free(block);                                                                          \
    } while (0)

static void try_out_all(void)
{
    enum {
        SMALL = 64,
        LARGER = 4096,
    };
    void *block = next.malloc(SMALL);
    TRY_OUT(realloc, block, block = next.realloc(block, LARGER));
    TRY_OUT(calloc, block, block = next.calloc(1, SMALL));
    TRY_OUT(aligned_alloc, block, block = next.aligned_alloc(SMALL, SMALL));
    TRY_OUT(memalign, block, block = next.memalign(SMALL, SMALL));
    TRY_OUT(posix_memalign, block,
            block = next.posix_memalign(&block, SMALL, SMALL) ? NULL : block);
    TRY_OUT(valloc, block, block = next.valloc(SMALL));
}

__attribute__((constructor)) static void begin(void)
{
    const int saved_errno = errno;
    find_allocator();
    const uint64_t saved =
        begin_trial(); /* so that what looking for symbols takes is not counted */
    try_out_all();
    cxx_hooks_begin();
    const bool has_scripts = python_hooks_begin() || dlsym(RTLD_DEFAULT, "ruby_init");
    end_trial(saved);
    sampling_begin(has_scripts);
    dlerror(); /* the program must not find the failures of those searches */
    errno = saved_errno;
}
