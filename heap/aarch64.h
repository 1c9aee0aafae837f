/* What the library needs of arm64. */
#pragma once

#include "heap/protocol.h"

#define STACK_POINTER 31

/* Those that a call preserves. They hold for as long as the function that this is inlined in runs.
 */
static inline __attribute__((always_inline)) void
capture_registers(struct heap_registers *registers)
{
    __asm__ volatile("stp x19, x20, [%0, 19*8]; stp x21, x22, [%0, 21*8]; stp x23, x24, [%0, 23*8];"
                     "stp x25, x26, [%0, 25*8]; stp x27, x28, [%0, 27*8]; stp x29, x30, [%0, 29*8];"
                     "mov x16, sp; adr x17, .; stp x16, x17, [%0, 31*8]"
                     :
                     : "r"(registers)
                     : "x16", "x17", "memory");
}

/* Returns a negative errno value on failure, and leaves errno alone. */
static inline long raw_call(long number, const long arguments[6])
{
    register long x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1],
                     x2 __asm__("x2") = arguments[2], x3 __asm__("x3") = arguments[3],
                     x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5],
                     x8 __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
}
