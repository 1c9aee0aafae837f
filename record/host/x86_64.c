#include "format/arch/native.h"
#include "record/host/host.h"

#ifdef NATIVE_X86_64

#include <errno.h>

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "format/arch/x86_64.h"
#include "record/proc/procfs.h"

#define USER_CODE_SEGMENT_64 0x33

/* The kernel's code for a call that restarts unless a signal handler runs. */
#define ERESTARTNOHAND 514

/* The same for a sleep or a timeout, of which the rest is then run by restart_syscall. */
#define ERESTART_RESTARTBLOCK 516

const bool host_can_record = true;

/* glibc's points to itself in its third word. musl's may too, but then in the next as well. */
size_t host_tid_offset(uint64_t pthread, const uint64_t words[4])
{
    return words[2] == pthread && words[3] != pthread ? 720 : 48;
}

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

uint64_t host_first_argument(uint32_t tid __attribute__((unused)),
                             const struct stopped_thread *thread)
{
    return thread->arguments[0];
}

static bool must_begin_again(uint32_t tid, const struct stopped_thread *thread)
{
    struct thread_status status;
    if (thread->syscall_result == -ERESTART_RESTARTBLOCK)
        return procfs_status(tid, &status) && status.seccomp_filtered;
    return thread->syscall_result == -EINTR && thread->syscall != SYS_close;
}

/* With this code the call is made again, and a real signal still gives EINTR. */
void host_mend_system_call(uint32_t tid, const struct stopped_thread *thread)
{
    if (must_begin_again(tid, thread))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)-ERESTARTNOHAND);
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
