/* What the library needs of x86-64. */
#pragma once

#include "heap/protocol.h"

#define STACK_POINTER 7

/* Those that a call preserves. They hold for as long as the function that this is inlined in runs.
 */
static inline __attribute__((always_inline)) void
capture_registers(struct heap_registers *registers)
{
    __asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0);"
                     "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0);"
                     "mov %%r15, 15*8(%0); lea 0(%%rip), %%rax; mov %%rax, 16*8(%0); nop"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

/* Returns a negative errno value on failure, and leaves errno alone. */
static inline long raw_call(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3], fifth __asm__("r8") = arguments[4],
                         sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}
