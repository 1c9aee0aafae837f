/*
 * By the time of a ptrace stop, the kernel has forgotten which system call the thread was in. One
 * that is to restart has the pc back on its `svc`, and the first argument back in x0. One that has
 * returned has the pc behind it. x8 still holds the number.
 */
#include "format/arch/native.h"
#include "record/host/host.h"

#ifdef NATIVE_AARCH64

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "format/arch/aarch64.h"
#include "format/base/file.h"
#include "record/proc/memory.h"
#include "record/proc/procfs.h"

/* What `syscall_result` says of a call that the kernel will make again. */
#define RESTARTS (-512)

#define PC_TAG (UINT64_C(1) << 56)

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Faults, and the C library's own two. None of them ends a wait with EINTR. */
#define QUIET_SIGNALS                                                                              \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |          \
     SIGNAL_BIT(32) | SIGNAL_BIT(33))

const bool host_can_record = true;

/* musl's begins with a pointer to itself, and glibc's with none. */
size_t host_tid_offset(uint64_t pthread, const uint64_t words[4])
{
    return words[0] == pthread ? 32 : 208;
}

static uint32_t instruction_at(uint32_t tid, uint64_t address)
{
    /* Unlike other ways of reading, this one works on code that may only be executed. */
    return (uint32_t)((uint64_t)ptrace(PTRACE_PEEKTEXT, tid, address & ~UINT64_C(7), 0) >>
                      8 * (address % 8));
}

static void find_system_call(uint32_t tid, struct stopped_thread *thread)
{
    const uint64_t pc = thread->registers[A64_PC];
    const bool has_returned = instruction_at(tid, pc - A64_INSTRUCTION_SIZE) == A64_SVC;
    if (!has_returned && instruction_at(tid, pc) != A64_SVC)
        return;
    thread->syscall = (int32_t)thread->registers[A64_X8];
    thread->syscall_result = has_returned ? (int64_t)thread->registers[0] : RESTARTS;
    memcpy(thread->arguments, thread->registers, sizeof thread->arguments);
}

/* A 32-bit thread has 18 registers of that size, where sp is number 13 and the pc 15. */
static void take_32_bit_registers(const struct user_regs_struct *from,
                                  struct stopped_thread *thread)
{
    uint32_t words[16];
    memcpy(words, from, sizeof words);
    thread->is_32_bit = true;
    thread->registers[A64_SP] = words[13];
    thread->registers[A64_PC] = words[15];
}

bool host_read_stopped_thread(uint32_t tid, struct stopped_thread *thread)
{
    struct user_regs_struct from;
    struct iovec set = {&from, sizeof from};
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &set))
        return false;
    *thread = (struct stopped_thread){.syscall = -1};
    if (set.iov_len < sizeof from) {
        take_32_bit_registers(&from, thread);
        return true;
    }
    memcpy(thread->registers, &from, 8 * (A64_PC + 1));
    thread->registers[A64_PC] &= ~PC_TAG; /* it may not have run since the last stop */
    find_system_call(tid, thread);
    return true;
}

static bool set_system_call(uint32_t tid, int32_t number)
{
    struct iovec set = {&number, sizeof number};
    return ptrace(PTRACE_SETREGSET, tid, (long)NT_ARM_SYSTEM_CALL, &set) == 0;
}

/* The kernel keeps it, but /proc shows it only for a thread that is in a call. */
static bool find_first_argument(uint32_t tid, const struct stopped_thread *thread, uint64_t *value)
{
    AUTO_CLOSE int fd = procfs_open(tid, "syscall");
    if (fd < 0 || !set_system_call(tid, (int32_t)thread->syscall))
        return false;
    char text[256] = "";
    const ssize_t length = read(fd, text, sizeof text - 1);
    set_system_call(tid, -1);
    const char *argument = length > 0 ? strchr(text, ' ') : NULL;
    if (argument)
        *value = strtoull(argument, NULL, 16);
    return argument;
}

uint64_t host_first_argument(uint32_t tid, const struct stopped_thread *thread)
{
    uint64_t value = UINT64_MAX;
    find_first_argument(tid, thread, &value);
    return value;
}

static void resume_at(uint32_t tid, const struct stopped_thread *thread, uint64_t pc, uint64_t x0)
{
    uint64_t registers[A64_PC + 1];
    memcpy(registers, thread->registers, sizeof registers);
    registers[0] = x0;
    registers[A64_PC] = pc;
    struct iovec set = {registers, sizeof registers};
    ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &set);
}

/*
 * The kernel turns to restart_syscall only if it finds the pc as it left it. A tag in the top byte
 * makes it another number, and the CPU drops that on the way back to the program.
 */
static void avoid_restart_syscall(uint32_t tid, const struct stopped_thread *thread)
{
    const int64_t call = thread->syscall;
    struct thread_status status;
    if ((call == SYS_nanosleep || call == SYS_clock_nanosleep || call == SYS_futex) &&
        procfs_status(tid, &status) && status.seccomp_filtered &&
        !(status.pending_signals & status.caught_signals))
        resume_at(tid, thread, thread->registers[A64_PC] | PC_TAG, thread->registers[0]);
}

/* A handler that has just returned to this place has left its frame below the stack pointer. */
static bool follows_handler(uint32_t tid, const struct stopped_thread *thread)
{
    enum {
        STEP = 1024,
        REACH = 16 * STEP
    };
    const uint64_t sp = thread->registers[A64_SP];
    uint64_t words[STEP / 8 + 1];
    for (uint64_t below = STEP; below <= REACH; below += STEP) {
        const size_t count = memory_read(tid, sp - below, words, sizeof words) / 8;
        for (size_t i = 0; i + 1 < count; i++)
            if (words[i] == sp && words[i + 1] == thread->registers[A64_PC])
                return true;
    }
    return false;
}

/*
 * A real signal's EINTR looks the same just after its handler, and the first argument is then lost.
 * On an alternate stack the handler leaves no trace, so only an argument that can be checked helps.
 */
static bool eintr_is_ours(uint32_t tid, const struct stopped_thread *thread, uint64_t first)
{
    struct thread_status status;
    if (!procfs_status(tid, &status) || status.pending_signals & status.caught_signals)
        return false;
    if (!(status.caught_signals & ~QUIET_SIGNALS))
        return !follows_handler(tid, thread);
    const int64_t call = thread->syscall;
    return (call == SYS_epoll_pwait || call == SYS_epoll_pwait2) && first <= INT32_MAX &&
           procfs_is_epoll(tid, (uint32_t)first) && !follows_handler(tid, thread);
}

static void begin_again(uint32_t tid, const struct stopped_thread *thread)
{
    uint64_t first, mask;
    if (!find_first_argument(tid, thread, &first) || !eintr_is_ours(tid, thread, first))
        return;
    /* This ends the call's own mask, so that a signal which comes now waits for the new call. */
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0 &&
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask) == 0)
        resume_at(tid, thread, thread->registers[A64_PC] - A64_INSTRUCTION_SIZE, first);
}

void host_mend_system_call(uint32_t tid, const struct stopped_thread *thread)
{
    if (thread->syscall_result == RESTARTS)
        avoid_restart_syscall(tid, thread);
    else if (thread->syscall_result == -EINTR && thread->syscall != SYS_close)
        begin_again(tid, thread);
}

/* The link register is in none of the arguments, even for vfork. */
void host_infer_blocked_registers(int64_t syscall __attribute__((unused)),
                                  const uint64_t arguments[6] __attribute__((unused)),
                                  uint64_t registers[MAX_REGISTERS] __attribute__((unused)))
{
}

#endif
