/* Macros only, so they add no frame (real or inlined) to any stack. */
#ifndef BURN_H
#define BURN_H

#include <sys/syscall.h>

/* Keep a function whole: not inlined, cloned or merged with a twin. */
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))

/* Make the compiler treat the memory behind p as read and written. */
#define TOUCH(p) __asm__ volatile("" : : "r"(p) : "memory")

/* For each CPU: a system call made in place, and the largest page that a kernel may use. */
#if defined __x86_64__
#define LARGEST_PAGE 4096
#define RAW_SYSCALL(number, a, b, c)                                                               \
    __extension__({                                                                                \
        long rax_ = (number);                                                                      \
        __asm__ volatile("syscall"                                                                 \
                         : "+a"(rax_)                                                              \
                         : "D"((long)(a)), "S"((long)(b)), "d"((long)(c))                          \
                         : "rcx", "r11", "memory");                                                \
        rax_;                                                                                      \
    })
#elif defined __aarch64__
#define LARGEST_PAGE 65536
#define RAW_SYSCALL(number, a, b, c)                                                               \
    __extension__({                                                                                \
        register long x0_ __asm__("x0") = (long)(a), x1_ __asm__("x1") = (long)(b);                \
        register long x2_ __asm__("x2") = (long)(c), x8_ __asm__("x8") = (number);                 \
        __asm__ volatile("svc 0" : "+r"(x0_) : "r"(x1_), "r"(x2_), "r"(x8_) : "memory");           \
        x0_;                                                                                       \
    })
#else
#error "burn.h knows nothing of this CPU"
#endif

/* CPU time of this thread: clock 3 is CLOCK_THREAD_CPUTIME_ID. */
#define CPU_NS()                                                                                   \
    __extension__({                                                                                \
        long ts_[2];                                                                               \
        ts_[0] = ts_[1] = 0;                                                                       \
        (void)RAW_SYSCALL(SYS_clock_gettime, 3, ts_, 0);                                           \
        ts_[0] * 1000000000L + ts_[1];                                                             \
    })

/* Repeat the next statement until this thread has used ms more CPU time. */
#define FOR_CPU_MS(ms) for (long end_ = CPU_NS() + (ms)*1000000L; CPU_NS() < end_;)

/*
 * The same for a statement that takes well under a millisecond. A host may stall a virtual CPU
 * without telling it. That passes for CPU time, but no timer fires in it, so it is not counted.
 */
#define FOR_UNSTALLED_MS(ms)                                                                       \
    for (long left_ = (ms)*1000000L, last_ = CPU_NS(), now_; left_ > 0;                            \
         now_ = CPU_NS(), left_ -= now_ - last_ < 4000000 ? now_ - last_ : 4000000, last_ = now_)

/* Use ms of CPU time right here, calling nothing. */
#define BURN(ms)                                                                                   \
    FOR_UNSTALLED_MS(ms)                                                                           \
    for (unsigned long i_ = 0, x_ = 1; i_ < 200000; i_++) {                                        \
        x_ = x_ * 0x9e3779b97f4a7c15UL + 1;                                                        \
        __asm__ volatile("" : "+r"(x_));                                                           \
    }

#endif
