/* What recording needs of the CPU that sprof runs on. A file named for each CPU implements it. */
#pragma once

#include "format/arch/arch.h"

/* A thread in a ptrace stop. */
struct stopped_thread {
    uint64_t registers[MAX_REGISTERS];
    bool is_32_bit;
    int64_t syscall; /* that the stop caught it in; negative if none */
    int64_t syscall_result;
    uint64_t arguments[6];
};

/* False if the thread has died. */
bool host_read_stopped_thread(uint32_t tid, struct stopped_thread *thread);

/* Replaces what the system call of a stopped thread is about to return. */
void host_set_syscall_result(uint32_t tid, int64_t result);

/*
 * /proc shows only the pc and sp of a blocked thread, and its call's six arguments. Fills in any
 * other registers that follow from those, and that unwinding needs.
 */
void host_infer_blocked_registers(int64_t syscall, const uint64_t arguments[6],
                                  uint64_t registers[MAX_REGISTERS]);

/* Offsets in the thread descriptor that a pthread_t points to. */
extern const struct thread_descriptor_layout {
    /* glibc's points to itself here. musl's may too, but then in the next word as well. */
    uint16_t glibc_self;
    uint16_t glibc_tid, musl_tid;
} host_thread_descriptor;
