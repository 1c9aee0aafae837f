/* arm64, for the files that are named for it. */
#pragma once

#include "format/arch/arch.h"

/* x0 to x30 are 0 to 30, for DWARF and for perf_event. */
enum aarch64_register {
    A64_X8 = 8, /* the number of a system call */
    A64_X16 = 16,
    A64_X17,
    A64_X19 = 19,
    A64_X28 = 28,
    A64_FP,
    A64_LR,
    A64_SP,
    A64_PC,
};

#define A64_INSTRUCTION_SIZE 4
#define A64_SVC 0xd4000001U

/* The start of what Linux lays on the stack for a signal handler. */
struct aarch64_signal_frame {
    uint64_t info[16];
    uint64_t flags, link;
    uint64_t stack_start, stack_flags, stack_size; /* the alternate stack */
    uint64_t mask[17];
    uint64_t fault_address;
    uint64_t registers[A64_PC + 1];
};

extern const struct arch arch_aarch64;

/* Bits `first` and up of an instruction. */
static inline uint32_t a64_field(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned first, unsigned count)
{
    const int64_t sign = INT64_C(1) << (count - 1);
    return (a64_field(word, first, count) ^ sign) - sign;
}

/* The row's `decode`. */
bool aarch64_decode(struct cursor code, struct instruction *instruction);
