/*
 * What sprof knows of a CPU, whichever CPU it runs on: one row for each. With unwind/cpu.h and
 * record/host/host.h, it is the checklist for a port.
 */
#pragma once

#include "format/arch/instruction.h"
#include "format/base/cursor.h"

/* Of any row. Registers have their DWARF numbers. */
#define MAX_REGISTERS 33

typedef uint64_t register_set;
#define REGISTER_BIT(number) ((register_set)1 << (number))

/* What the kernel's frame for a signal handler tells. */
struct signal_context {
    size_t word_count;                 /* of the frame, as far as unwinding needs it */
    uint64_t stack_start, stack_size;  /* the thread's alternate stack */
    uint64_t registers[MAX_REGISTERS]; /* of the interrupted code: those that locate its stack */
};

struct arch {
    const char *name;
    const char *uname; /* as `uname -m` and perf.data have it */
    uint16_t elf_machine;

    /* Registers and calls. */
    uint8_t register_count;
    uint8_t pc, sp, fp;
    uint8_t goroutine_register; /* where Go keeps the running one */
    register_set callee_saved;
    uint8_t return_column;      /* what unwind data calls the return address */
    uint8_t call_push_size;     /* 8 if a call pushes that address; 0 if it goes in a register */
    uint64_t code_address_mask; /* takes the signature off a return address */
    uint8_t user_address_bits;  /* of what the kernel maps unless it is asked for more */

    /* Thread-local variables. */
    struct {
        uint32_t descriptor, module, offset; /* the relocations by which code finds one */
        bool lies_above; /* the thread pointer follows the thread's descriptor, and is not its start
                          */
    } tls;

    /* Linux. */
    const char *const *syscall_names; /* by number; NULL where there is none */
    uint32_t syscall_count;
    uint64_t perf_registers;               /* those that unwinding needs, in perf_event's numbers */
    const uint8_t *dwarf_by_perf_register; /* for each of those */
    /*
     * Moves `*index` on to the next of `count` words, which lie at `address`, that look like the
     * start of a signal handler's frame. False if there are none.
     */
    bool (*find_signal_frame)(const uint64_t *words, size_t count, uint64_t address, size_t *index,
                              struct signal_context *context);

    /* Code. */
    uint8_t instruction_alignment;
    /* False if the bytes are no instruction, or run out. */
    bool (*decode)(struct cursor code, struct instruction *instruction);
    struct {
        uint8_t alignment, max_size;
        uint32_t ifunc_relocation;
        /* The slot that a PLT stub at this ELF address jumps through, or 0 if it is no stub. */
        uint64_t (*slot)(struct cursor code, uint64_t address);
    } stubs;
    struct {
        int capstone_arch, capstone_mode, capstone_syntax;
        int intel_syntax; /* 0 if it has only one */
        /* Of an instruction that Capstone has no name for, or NULL. May be NULL itself. */
        const char *(*text_of)(struct cursor code);
        /* Whether Capstone's text may not be what the bytes say. May be NULL. */
        bool (*is_misread)(const char *mnemonic, const char *operands);
    } assembly;
};

/* Whether a call leaves its return address in the register `return_column`. */
static inline bool arch_has_link_register(const struct arch *arch)
{
    return !arch->call_push_size;
}

/* The CPU that this build records. Where it records none, the default one. */
const struct arch *arch_native(void);

/* The one that every release knows, for files that name no CPU or need none. */
const struct arch *arch_default(void);

/* NULL for a CPU that sprof does not know. */
const struct arch *arch_by_elf_machine(uint16_t elf_machine);
const struct arch *arch_by_uname(const char *machine);
const struct arch *arch_by_name(const char *name);

/* The CPU whose registers perf would ask for with that mask; the native one if it is empty. */
const struct arch *arch_by_perf_registers(uint64_t mask);

/* How far the function that begins the code can run into it: all of it, when in doubt. */
size_t arch_function_size(const struct arch *arch, struct cursor code);
