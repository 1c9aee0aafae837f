/* x86-64, for the files that are named for it. */
#pragma once

#include "format/arch/arch.h"

/* Registers have their DWARF numbers. */
enum x86_64_register {
    X86_RAX,
    X86_RDX,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_RIP,
};

/* The start of what Linux pushes for a signal handler. */
struct x86_64_signal_frame {
    uint64_t return_address;
    uint64_t flags, link;
    uint64_t stack_start, stack_flags, stack_size; /* the alternate stack */
    uint64_t r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip;
};

extern const struct arch arch_x86_64;

/* The row's `decode`. */
bool x86_64_decode(struct cursor code, struct instruction *instruction);
