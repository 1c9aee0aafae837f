/* The little that the library asks of the machine. None of it allocates, locks or sets errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>

#ifdef __aarch64__
#include "heap/aarch64.h"
#else
#include "heap/x86_64.h"
#endif

#define SYSTEM_CALL(name, ...) raw_call(SYS_##name, (const long[6]){__VA_ARGS__})

#define EXPORTED __attribute__((visibility("default")))
/* The dynamic model of thread-local storage may allocate. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define INCREASE(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)
#define REPLACE(place, expected, value)                                                            \
    __atomic_compare_exchange_n(&(place), &(__typeof__(place)){expected}, value, false,            \
                                __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

static inline uint64_t time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
