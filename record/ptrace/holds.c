#include "record/ptrace/holds.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "record/proc/procfs.h"

/* The kernel's code for a call that restarts unless a signal handler runs. */
#define ERESTARTNOHAND 514

/* An exec can take a seized leader away without a word, or lose the request to stop. So a stop this
 * late is checked on, and asked for again. */
#define OVERDUE (4 * MILLISECOND)

enum status {
    NOT_YET,
    STOPPED,
    EXITED,
    NOT_OURS,
};

void holds_init(struct holds *holds, uint32_t own_child)
{
    *holds = (struct holds){.lock = PTHREAD_MUTEX_INITIALIZER, .own_child = own_child};
}

void holds_deinit(struct holds *holds)
{
    VEC_FREE(&holds->pending);
    pthread_mutex_destroy(&holds->lock);
}

bool holds_is_pending(const struct holds *holds, uint32_t tid)
{
    VEC_FOR (hold, &holds->pending)
        if (hold->tid == tid)
            return true;
    return false;
}

static void add_pending(struct holds *holds, struct hold hold)
{
    hold.next_check = clock_now() + OVERDUE;
    pthread_mutex_lock(&holds->lock);
    VEC_PUSH(&holds->pending, hold);
    pthread_mutex_unlock(&holds->lock);
}

int holds_request(struct holds *holds, struct hold hold)
{
    if (ptrace(PTRACE_SEIZE, hold.tid, 0, 0))
        return errno;
    ptrace(PTRACE_INTERRUPT, hold.tid, 0, 0);
    add_pending(holds, hold);
    return 0;
}

/* A stop is only looked at, never taken: if sprof dies, the kernel then still delivers
 * its signal. */
static enum status check(const struct holds *holds, struct hold *hold)
{
    siginfo_t info = {0};
    if (waitid(P_PID, hold->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
        return NOT_OURS;
    if (!info.si_pid)
        return NOT_YET;
    if (info.si_code == CLD_TRAPPED) {
        hold->signal = info.si_status >> 8 ? 0 : info.si_status;
        return STOPPED;
    }
    if (hold->tid != holds->own_child) /* this hands it back to its real parent */
        waitid(P_PID, hold->tid, &info, WEXITED | WNOHANG | __WALL);
    return EXITED;
}

static bool is_still_awaited(struct hold *hold)
{
    const uint64_t now = clock_now();
    if (now < hold->next_check)
        return true;
    hold->next_check = now + MAX(OVERDUE, (now - hold->requested) / 2);
    ptrace(PTRACE_INTERRUPT, hold->tid, 0, 0);
    struct thread_status status;
    return !procfs_status(hold->tid, &status) || status.tracer_pid == (uint32_t)gettid();
}

bool holds_take_stopped(struct holds *holds, struct hold *hold)
{
    enum status status = NOT_YET;
    pthread_mutex_lock(&holds->lock);
    for (size_t i = 0; i < holds->pending.count && status != STOPPED;) {
        struct hold *candidate = &holds->pending.items[i];
        status = check(holds, candidate);
        if (status == NOT_OURS && candidate->tid != candidate->pid) {
            /* A thread that calls exec takes the leader's ID, and stops under that. */
            candidate->tid = candidate->pid;
            candidate->next_check = 0;
        } else if (status == NOT_YET && is_still_awaited(candidate)) {
            i++;
        } else {
            *hold = *candidate;
            *candidate = holds->pending.items[--holds->pending.count];
        }
    }
    pthread_mutex_unlock(&holds->lock);
    return status == STOPPED;
}

bool hold_read_registers(const struct hold *hold, struct user_regs_struct *registers)
{
    if (ptrace(PTRACE_GETREGS, hold->tid, 0, registers))
        return false;
    /*
     * epoll_wait and a few others fail with EINTR if the thread entered them as it was interrupted.
     * With this code they restart instead, and a real signal still gives EINTR. A close that says
     * EINTR has closed, and must not run again.
     */
    const int64_t syscall = (int64_t)registers->orig_rax;
    if (syscall >= 0 && syscall != SYS_close && (int64_t)registers->rax == -EINTR)
        ptrace(PTRACE_POKEUSER, hold->tid, offsetof(struct user_regs_struct, rax),
               (long)-ERESTARTNOHAND);
    return true;
}

void holds_release(struct holds *holds, const struct hold *hold)
{
    /* This fails only if the thread has been killed, and then it must still be reaped. */
    if (ptrace(PTRACE_DETACH, hold->tid, 0, (long)hold->signal))
        add_pending(holds, *hold);
}

void holds_reap_exited(struct holds *holds)
{
    pthread_mutex_lock(&holds->lock);
    VEC_FOR (hold, &holds->pending)
        if (hold->tid != hold->pid)
            check(holds, hold);
    pthread_mutex_unlock(&holds->lock);
}
