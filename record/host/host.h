/* What recording needs of the CPU that sprof runs on. A file named for each CPU implements it. */
#pragma once

#include "format/arch/arch.h"

/* False in a build for a CPU that has no such file. */
extern const bool host_can_record;

/* A thread in a ptrace stop. */
struct stopped_thread {
    uint64_t registers[MAX_REGISTERS];
    bool is_32_bit;
    int64_t syscall; /* that the stop caught it in; negative if none */
    int64_t syscall_result;
    uint64_t arguments[6]; /* the result may have replaced the first: see host_first_argument */
};

/* False if the thread has died. */
bool host_read_stopped_thread(uint32_t tid, struct stopped_thread *thread);

uint64_t host_first_argument(uint32_t tid, const struct stopped_thread *thread);

/*
 * Undoes what the stop did to the thread's system call. epoll_wait and a few others fail with EINTR
 * if the thread entered them as it was interrupted, and must begin again. So must a sleep under a
 * seccomp filter, which may kill for restart_syscall: a program that gets no signals never calls
 * that. A close that says EINTR has closed, and must not run again.
 */
void host_mend_system_call(uint32_t tid, const struct stopped_thread *thread);

/*
 * /proc shows only the pc and sp of a blocked thread, and its call's six arguments. Fills in any
 * other registers that follow from those, and that unwinding needs.
 */
void host_infer_blocked_registers(int64_t syscall, const uint64_t arguments[6],
                                  uint64_t registers[MAX_REGISTERS]);

/* Where the thread's ID lies in the descriptor at this pthread_t, by its first words. */
size_t host_tid_offset(uint64_t pthread, const uint64_t words[4]);
