/*
 * Stops threads for a moment by ptrace. A thread is seized for one sample and then detached from,
 * so between samples it is not traced at all: signals, job control, forks and execs take their
 * usual course, and there is next to nothing that sprof's death could leave behind.
 */
#pragma once

#include <pthread.h>
#include <sys/user.h>

#include "format/base/vec.h"

struct hold {
    uint32_t pid, tid;
    uint64_t requested; /* the time */
    uint64_t slices;    /* the thread's count of them then */

    int signal; /* that it stopped for, and must get */
    uint64_t next_check;
};

/* Only one thread may use these, but for holds_reap_exited. When that thread ends, all are
 * released. */
struct holds {
    pthread_mutex_t lock;
    VEC(struct hold) pending;
    uint32_t own_child; /* whose exit status is not for us to take */
};

void holds_init(struct holds *holds, uint32_t own_child);
void holds_deinit(struct holds *holds);

bool holds_is_pending(const struct holds *holds, uint32_t tid);

/* Asks the thread to stop. Returns 0 or an errno value. */
int holds_request(struct holds *holds, struct hold hold);

/* Takes a thread that has stopped, if there is one. It must then be released. */
bool holds_take_stopped(struct holds *holds, struct hold *hold);

/* Reads the registers, and undoes what the stop did to a system call. False if the thread
 * has died. */
bool hold_read_registers(const struct hold *hold, struct user_regs_struct *registers);

void holds_release(struct holds *holds, const struct hold *hold);

/*
 * An exec waits for the process's other threads to be reaped, and seizing waits for the exec. So
 * that the two cannot wait for each other, a second thread must call this now and then.
 */
void holds_reap_exited(struct holds *holds);
