#include "record/ptrace/ptrace_stops.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "record/proc/procfs.h"

/* An exec can take a seized leader away without a word, or lose the request to stop. So a stop this
 * late is checked on, and asked for again. */
#define OVERDUE (4 * MILLISECOND)

enum status {
    NOT_YET,
    STOPPED,
    EXITED,
    NOT_OURS,
};

void ptrace_stops_init(struct ptrace_stops *stops, uint32_t own_child)
{
    *stops = (struct ptrace_stops){.lock = PTHREAD_MUTEX_INITIALIZER, .own_child = own_child};
}

void ptrace_stops_deinit(struct ptrace_stops *stops)
{
    VEC_FREE(&stops->pending);
    pthread_mutex_destroy(&stops->lock);
}

bool ptrace_stops_is_pending(const struct ptrace_stops *stops, uint32_t tid)
{
    VEC_FOR (request, &stops->pending)
        if (request->tid == tid)
            return true;
    return false;
}

static void add_pending(struct ptrace_stops *stops, struct ptrace_stop request)
{
    request.next_check = clock_now() + OVERDUE;
    pthread_mutex_lock(&stops->lock);
    VEC_PUSH(&stops->pending, request);
    pthread_mutex_unlock(&stops->lock);
}

int ptrace_stops_request(struct ptrace_stops *stops, struct ptrace_stop request)
{
    if (ptrace(PTRACE_SEIZE, request.tid, 0, 0))
        return errno;
    ptrace(PTRACE_INTERRUPT, request.tid, 0, 0);
    add_pending(stops, request);
    return 0;
}

/* A stop is only peeked at, so that if sprof dies the kernel still delivers its signal. */
static enum status check(const struct ptrace_stops *stops, struct ptrace_stop *request)
{
    siginfo_t info = {0};
    if (waitid(P_PID, request->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
        return NOT_OURS;
    if (!info.si_pid)
        return NOT_YET;
    if (info.si_code == CLD_TRAPPED) {
        request->signal = info.si_status >> 8 ? 0 : info.si_status;
        return STOPPED;
    }
    if (request->tid != stops->own_child) /* this hands it back to its real parent */
        waitid(P_PID, request->tid, &info, WEXITED | WNOHANG | __WALL);
    return EXITED;
}

static bool is_still_awaited(struct ptrace_stop *request)
{
    const uint64_t now = clock_now();
    if (now < request->next_check)
        return true;
    request->next_check = now + MAX(OVERDUE, (now - request->requested) / 2);
    ptrace(PTRACE_INTERRUPT, request->tid, 0, 0);
    struct thread_status status;
    return !procfs_status(request->tid, &status) || status.tracer_pid == (uint32_t)gettid();
}

bool ptrace_stops_take_stopped(struct ptrace_stops *stops, struct ptrace_stop *request)
{
    enum status status = NOT_YET;
    pthread_mutex_lock(&stops->lock);
    for (size_t i = 0; i < stops->pending.count && status != STOPPED;) {
        struct ptrace_stop *candidate = &stops->pending.items[i];
        status = check(stops, candidate);
        if (status == NOT_OURS && candidate->tid != candidate->pid) {
            /* A thread that calls exec takes the leader's ID, and stops under that. */
            candidate->tid = candidate->pid;
            candidate->next_check = 0;
        } else if (status == NOT_YET && is_still_awaited(candidate)) {
            i++;
        } else {
            *request = *candidate;
            *candidate = stops->pending.items[--stops->pending.count];
        }
    }
    pthread_mutex_unlock(&stops->lock);
    return status == STOPPED;
}

bool ptrace_stop_read_registers(const struct ptrace_stop *request, struct stopped_thread *thread)
{
    if (!host_read_stopped_thread(request->tid, thread))
        return false;
    if (thread->syscall >= 0)
        host_mend_system_call(request->tid, thread);
    return true;
}

void ptrace_stops_release(struct ptrace_stops *stops, const struct ptrace_stop *request)
{
    /* This fails only if the thread has been killed, and then it must still be reaped. */
    if (ptrace(PTRACE_DETACH, request->tid, 0, (long)request->signal))
        add_pending(stops, *request);
}

void ptrace_stops_reap_exited(struct ptrace_stops *stops)
{
    pthread_mutex_lock(&stops->lock);
    VEC_FOR (request, &stops->pending)
        if (request->tid != request->pid)
            check(stops, request);
    pthread_mutex_unlock(&stops->lock);
}
