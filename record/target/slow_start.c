#include "record/target/slow_start.h"

#include <limits.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "format/arch/arch.h"
#include "format/base/clock.h"
#include "format/base/pool.h"
#include "format/base/text.h"
#include "record/proc/memory.h"

/* So much of each wait for a stop is put down to a crowded CPU, and is not the command's. */
#define LONGEST_QUEUEING (20 * MILLISECOND)
#define LONGEST_START SECOND
#define LONGEST_CROWDED_START (5 * SECOND)
#define MAX_CALLS 2000

/* A later library may have the function too, so the loader gets this many calls to map one. */
#define CALLS_AFTER_FINDING 40

#define EAGER_WAIT (200 * MICROSECOND)
#define SYSCALL_STOP (SIGTRAP | 0x80)

struct trace {
    struct slow_start *start;
    uint64_t deadline, last_deadline;
    unsigned calls_left;
    bool maps_code; /* the call that it is in may */
};

/* A stop is only peeked at, and an exit is left for the command's owner. */
static bool await_stop(struct trace *trace, int *status)
{
    const struct timespec nap = clock_timespec(EAGER_WAIT);
    for (const uint64_t began = clock_now();;) {
        siginfo_t info = {0};
        if (waitid(P_PID, trace->start->pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL))
            return false;
        *status = info.si_status;
        const uint64_t now = clock_now();
        if (info.si_pid) {
            trace->deadline =
                MIN(trace->deadline + MIN(now - began, LONGEST_QUEUEING), trace->last_deadline);
            return info.si_code == CLD_TRAPPED;
        }
        if (now > trace->deadline || __atomic_load_n(&trace->start->is_abandoned, __ATOMIC_RELAXED))
            return false;
        if (now - began < EAGER_WAIT)
            sched_yield();
        else
            nanosleep(&nap, NULL);
    }
}

/* A traced exec gains no privileges. */
static bool gains_privileges(uint32_t pid, uint64_t path_address)
{
    char name[PATH_MAX] = "";
    memory_read(pid, path_address, name, sizeof name - 1);
    AUTO_FREE char *path = xasprintf("/proc/%u/%s/%s", pid, name[0] == '/' ? "root" : "cwd", name);
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID) ||
                                        getxattr(path, "security.capability", NULL, 0) > 0);
}

/* These return whether to go on. */
static bool see_entry(struct trace *trace, uint64_t number, const uint64_t arguments[6])
{
    static const char *const last[] = {"clone",      "clone3",          "fork",    "vfork",
                                       "execveat",   "ptrace",          "seccomp", "exit_group",
                                       "nanosleep",  "clock_nanosleep", "ppoll",   "pselect6",
                                       "epoll_wait", "epoll_pwait"};
    const struct arch *arch = arch_native();
    const char *name = number < arch->syscall_count ? arch->syscall_names[number] : NULL;
    if (!name || text_is_among(name, last, ARRAY_SIZE(last)) || !trace->calls_left--)
        return false;
    const bool is_exec = strcmp(name, "execve") == 0;
    trace->maps_code = is_exec || (arguments[2] & PROT_EXEC &&
                                   (strcmp(name, "mmap") == 0 || strcmp(name, "mprotect") == 0));
    return !is_exec || !gains_privileges(trace->start->pid, arguments[0]);
}

static bool see_system_call(struct trace *trace)
{
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, trace->start->pid, sizeof info, &info) <= 0)
        return false;
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
        return see_entry(trace, info.entry.nr, info.entry.args);
    if (trace->maps_code && !info.exit.is_error) {
        const uint64_t began = clock_now();
        if (trace->start->inspect(trace->start))
            trace->calls_left = CALLS_AFTER_FINDING;
        const uint64_t spent = clock_now() - began;
        trace->deadline += spent;
        trace->last_deadline += spent;
    }
    return true;
}

/* As the thread ends, the kernel lets go of a command that is running. */
static void *run(void *argument)
{
    struct trace trace = {.start = argument,
                          .deadline = clock_now() + LONGEST_CROWDED_START,
                          .last_deadline = clock_now() + LONGEST_CROWDED_START,
                          .calls_left = MAX_CALLS};
    const uint32_t pid = trace.start->pid;
    int status;
    bool goes_on = ptrace(PTRACE_SEIZE, pid, 0, (long)PTRACE_O_TRACESYSGOOD) == 0 &&
                   ptrace(PTRACE_INTERRUPT, pid, 0, 0) == 0 && await_stop(&trace, &status) &&
                   ptrace(PTRACE_SYSCALL, pid, 0, 0) == 0;
    sem_post(&trace.start->has_seized);
    trace.deadline = clock_now() + LONGEST_START;
    trace.last_deadline = clock_now() + LONGEST_CROWDED_START;
    while (goes_on && await_stop(&trace, &status)) {
        goes_on = status == SYSCALL_STOP && see_system_call(&trace) && clock_now() < trace.deadline;
        const long signal = status == SYSCALL_STOP || status >> 8 ? 0 : status;
        ptrace(goes_on ? PTRACE_SYSCALL : PTRACE_DETACH, pid, 0, signal);
    }
    return NULL;
}

void slow_start_begin(struct slow_start *start, uint32_t pid)
{
    start->pid = pid;
    sem_init(&start->has_seized, 0, 0);
    if (thread_start(&start->thread, run, start))
        start->pid = 0;
    while (start->pid && sem_wait(&start->has_seized))
        continue;
}

void slow_start_finish(struct slow_start *start, bool at_once)
{
    if (!start->pid)
        return;
    __atomic_store_n(&start->is_abandoned, at_once, __ATOMIC_RELAXED);
    pthread_join(start->thread, NULL);
    sem_destroy(&start->has_seized);
    start->pid = 0;
}
