/*
 * CPython cuts its small objects from arenas of its own, out of malloc's sight. Its allocators are
 * wrapped as tracemalloc does it, which leaves them as fast as they are.
 */
#include <dlfcn.h>

#include "heap/hooks.h"

/* Larger requests go on to malloc, which must not count them again. */
#define LARGEST_SMALL_OBJECT 512

enum domain {
    DOMAIN_RAW,
    DOMAIN_MEMORY,
    DOMAIN_OBJECTS,
    DOMAIN_COUNT,
};

/* PyMemAllocatorEx. Here the context of each is the allocator that it wraps. */
struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*reallocate)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

static struct allocator wrapped[DOMAIN_COUNT];

static void *end_hiding(uint64_t saved, void *block, size_t size)
{
    end_trial(saved);
    return passes_unsampled(block ? size : 0) ? block : note_block(block, size);
}

static __attribute__((noinline)) void *allocate_slowly(const struct allocator *next, size_t size)
{
    const uint64_t saved = begin_trial();
    return end_hiding(saved, next->allocate(next->context, size), size);
}

static void *allocate(void *context, size_t size)
{
    const struct allocator *next = context;
    return size <= LARGEST_SMALL_OBJECT && passes_unsampled(size)
               ? next->allocate(next->context, size)
               : allocate_slowly(next, size);
}

static void *allocate_zeroed(void *context, size_t count, size_t size)
{
    const struct allocator *next = context;
    const uint64_t saved = begin_trial();
    return end_hiding(saved, next->allocate_zeroed(next->context, count, size), count * size);
}

static void *reallocate(void *context, void *old, size_t size)
{
    const struct allocator *next = context;
    const uint32_t number = may_be_sampled(old) ? begin_move(old) : 0;
    const uint64_t saved = begin_trial();
    void *block = next->reallocate(next->context, old, size);
    if (number)
        end_move(old, number, block);
    return end_hiding(saved, block, size);
}

static __attribute__((noinline)) void release_slowly(const struct allocator *next, void *block)
{
    note_free(block);
    next->release(next->context, block);
}

static void release(void *context, void *block)
{
    const struct allocator *next = context;
    if (may_be_sampled(block))
        release_slowly(next, block);
    else
        next->release(next->context, block);
}

bool python_hooks_begin(void)
{
    typedef void allocator_access(enum domain domain, struct allocator * allocator);
    allocator_access *get = (allocator_access *)dlsym(RTLD_DEFAULT, "PyMem_GetAllocator");
    allocator_access *set =
        get ? (allocator_access *)dlsym(RTLD_DEFAULT, "PyMem_SetAllocator") : NULL;
    /* Python 2 and other implementations have no such structure. */
    if (!set || !dlsym(RTLD_DEFAULT, "Py_PreInitialize"))
        return false;
    for (enum domain domain = DOMAIN_RAW; domain < DOMAIN_COUNT; domain++) {
        get(domain, &wrapped[domain]);
        if (wrapped[domain].allocate != wrapped[DOMAIN_RAW].allocate)
            set(domain, &(struct allocator){&wrapped[domain], allocate, allocate_zeroed, reallocate,
                                            release});
    }
    return true;
}
