/*
 * Stops threads for a moment by ptrace. A thread is seized for one sample and then detached from,
 * so between samples it is not traced at all: signals, job control, forks and execs take their
 * usual course, and there is next to nothing that sprof's death could leave behind.
 */
#pragma once

#include <pthread.h>

#include "format/base/vec.h"
#include "record/host/host.h"

struct ptrace_stop {
    uint32_t pid, tid;
    uint64_t requested; /* the time */

    int signal; /* that it stopped for, and must get */
    uint64_t next_check;
};

/*
 * One thread alone may use these, except for ptrace_stops_reap_exited. If that thread ends, the
 * kernel releases all that are stopped.
 */
struct ptrace_stops {
    pthread_mutex_t lock;
    VEC(struct ptrace_stop) pending;
    uint32_t own_child; /* whose exit status is not for us to take */
};

void ptrace_stops_init(struct ptrace_stops *stops, uint32_t own_child);
void ptrace_stops_deinit(struct ptrace_stops *stops);

bool ptrace_stops_is_pending(const struct ptrace_stops *stops, uint32_t tid);

/* Asks the thread to stop. Returns 0 or an errno value. */
int ptrace_stops_request(struct ptrace_stops *stops, struct ptrace_stop request);

/* Takes a thread that has stopped, if there is one. It must then be released. */
bool ptrace_stops_take_stopped(struct ptrace_stops *stops, struct ptrace_stop *request);

/* Reads the registers, and undoes what the stop did to a system call. False if it has died. */
bool ptrace_stop_read_registers(const struct ptrace_stop *request, struct stopped_thread *thread);

void ptrace_stops_release(struct ptrace_stops *stops, const struct ptrace_stop *request);

/*
 * An exec waits for the process's other threads to be reaped, and seizing waits for the exec. So
 * that the two cannot wait for each other, a second thread must call this now and then.
 */
void ptrace_stops_reap_exited(struct ptrace_stops *stops);
