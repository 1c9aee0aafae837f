#include "format/arch/arch.h"

#include <elf.h>
#include <stddef.h>

#include "format/arch/x86_64_syscalls.h"
#include "format/base/macros.h"

const struct arch arch_x86_64 = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .register_count = X86_RIP + 1,
    .pc = X86_RIP,
    .sp = X86_RSP,
    .fp = X86_RBP,
    .callee_saved = 1U << X86_RBX | 1U << X86_RBP | 0xfU << X86_R12,
    .syscall_names = x86_64_syscalls,
    .syscall_count = ARRAY_SIZE(x86_64_syscalls),
};

const struct arch *arch_by_elf_machine(uint16_t elf_machine)
{
    return elf_machine == EM_X86_64 ? &arch_x86_64 : NULL;
}

const struct arch *arch_native(void)
{
#ifndef __x86_64__
#error "sprof records on x86-64 only"
#endif
    return &arch_x86_64;
}
