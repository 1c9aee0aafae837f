#include "record/host/host.h"

#ifdef __x86_64__

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "format/arch/x86_64.h"

#define USER_CODE_SEGMENT_64 0x33

const struct thread_descriptor_layout host_thread_descriptor = {
    .glibc_self = 16, .glibc_tid = 720, .musl_tid = 48};

bool host_read_stopped_thread(uint32_t tid, struct stopped_thread *thread)
{
    struct user_regs_struct from;
    if (ptrace(PTRACE_GETREGS, tid, 0, &from))
        return false;
    *thread = (struct stopped_thread){
        .registers = {from.rax, from.rdx, from.rcx, from.rbx, from.rsi, from.rdi, from.rbp,
                      from.rsp, from.r8, from.r9, from.r10, from.r11, from.r12, from.r13, from.r14,
                      from.r15, from.rip},
        .is_32_bit = from.cs != USER_CODE_SEGMENT_64,
        .syscall = (int64_t)from.orig_rax,
        .syscall_result = (int64_t)from.rax,
        .arguments = {from.rdi, from.rsi, from.rdx, from.r10, from.r8, from.r9},
    };
    return true;
}

void host_set_syscall_result(uint32_t tid, int64_t result)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)result);
}

/*
 * A child of vfork runs on its parent's stack, and would overwrite the return address there. So the
 * C library first pops that into a register: glibc into rdi, and musl into rdx.
 */
void host_infer_blocked_registers(int64_t syscall, const uint64_t arguments[6],
                                  uint64_t registers[MAX_REGISTERS])
{
    if (syscall != SYS_vfork)
        return;
    registers[X86_RDI] = arguments[0];
    registers[X86_RDX] = arguments[2];
}

#endif
