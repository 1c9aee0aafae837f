#include "record/target/denial.h"

#include <errno.h>
#include <pwd.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"

static bool under_seccomp(void)
{
    struct thread_status self;
    return procfs_status((uint32_t)getpid(), &self) && self.seccomp_filtered;
}

struct error *explain_perf_denial(int code)
{
    const long paranoid = procfs_setting("/proc/sys/kernel/perf_event_paranoid", 0);
    if (code == EACCES && paranoid > 2)
        return error_coded(EACCES,
                           "perf_event is denied: kernel.perf_event_paranoid is %ld; to allow it, "
                           "run 'sudo sysctl kernel.perf_event_paranoid=2'",
                           paranoid);
    if (under_seccomp())
        return error_coded(
            EACCES, "perf_event is denied by a seccomp filter, as in most containers; to allow "
                    "it, start the container with --cap-add PERFMON");
    if (code == EACCES || code == EPERM)
        return error_coded(EACCES,
                           "perf_event is denied by a security module (SELinux, AppArmor or "
                           "lockdown); to allow it, change that policy");
    return error_coded(
        EACCES, "perf_event is not available in this kernel (%s); it needs CONFIG_PERF_EVENTS",
        strerror(code));
}

struct error *explain_target_denial(uint32_t tid, int code)
{
    struct thread_status status;
    if (!procfs_status(tid, &status))
        return error_new("process %u ended while sprof was attaching", tid);
    if (status.real_uid != getuid() && getuid() != 0) {
        const struct passwd *user = getpwuid(status.real_uid);
        AUTO_FREE char *owner =
            user ? xstrdup(user->pw_name) : xasprintf("uid %u", status.real_uid);
        return error_new(
            "process %u belongs to another user (%s): run sprof as that user, or with sudo",
            status.pid, owner);
    }
    if ((status.owned_by_root || status.effective_uid != getuid()) && getuid() != 0)
        return error_new(
            "process %u is not dumpable (it is setuid, or has changed its user or called "
            "prctl): run sprof with sudo",
            status.pid);
    const long yama = procfs_setting("/proc/sys/kernel/yama/ptrace_scope", 0);
    if (yama >= 3)
        return error_new(
            "Yama forbids ptrace to everyone until the next boot (kernel.yama.ptrace_scope is 3)");
    if (yama > 0 && getuid() != 0)
        return error_new("Yama forbids attaching to process %u (kernel.yama.ptrace_scope is %ld): "
                         "%srun sprof with sudo, or run 'sudo sysctl kernel.yama.ptrace_scope=0'",
                         status.pid, yama, yama == 1 ? "launch the program from sprof, " : "");
    return error_new(
        "cannot attach to process %u (%s): sprof lacks CAP_SYS_PTRACE, or a security module "
        "forbids it; in a container, add --cap-add SYS_PTRACE",
        status.pid, strerror(code));
}

/* The kernel guards this file as it guards attaching, so it is a test that disturbs nothing. */
struct error *check_may_inspect(uint32_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "syscall");
    char text[256];
    return fd >= 0 && procfs_reread(fd, text, sizeof text) ? NULL
                                                           : explain_target_denial(tid, errno);
}

struct error *check_may_trace(uint32_t tid)
{
    if (ptrace(PTRACE_INTERRUPT, getpid(), 0, 0) && errno != ESRCH)
        return error_new("ptrace is denied by a seccomp filter; to allow it, start the container "
                         "with --cap-add SYS_PTRACE");
    struct thread_status status, tracer;
    if (procfs_status(tid, &status) && status.tracer_pid &&
        procfs_status(status.tracer_pid, &tracer) && strcmp(tracer.name, POLLER_NAME) != 0)
        return error_new(
            "process %u is already being traced by %s (pid %u), and can have only one tracer: "
            "detach that one first",
            status.pid, tracer.name, tracer.pid);
    return check_may_inspect(tid);
}
