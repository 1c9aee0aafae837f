/* What a recording needs to know of its CPU, whichever CPU reads it. */
#pragma once

#include <stdint.h>

#define MAX_REGISTERS 17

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

struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t register_count;
    uint8_t pc, sp, fp;
    uint32_t callee_saved;            /* a bit for each register */
    const char *const *syscall_names; /* by number; NULL where there is none */
    uint32_t syscall_count;
};

extern const struct arch arch_x86_64;

/* NULL for a CPU that sprof does not know. */
const struct arch *arch_by_elf_machine(uint16_t elf_machine);

/* The CPU that this build records. */
const struct arch *arch_native(void);
