#include "record/poll/probe.h"

#include <errno.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"

struct error *probe_check_kernel(void)
{
    CLEANUP(probe_close) struct thread_probe self;
    struct thread_clocks clocks;
    const int code = probe_open(&self, (uint32_t)getpid());
    if (code && code != ENOENT)
        return error_os(code, "cannot read /proc");
    if (code || !probe_clocks(&self, &clocks) || !clocks.slices)
        return error_new(
            "this kernel lacks /proc/PID/schedstat or /proc/PID/syscall, which --wall and the "
            "ptrace sampler need (CONFIG_SCHED_INFO)");
    return NULL;
}

int probe_open(struct thread_probe *probe, uint32_t tid)
{
    probe->schedstat_fd = procfs_open(tid, "schedstat");
    probe->syscall_fd = probe->schedstat_fd < 0 ? -1 : procfs_open(tid, "syscall");
    return probe->syscall_fd < 0 ? errno : 0;
}

void probe_close(struct thread_probe *probe)
{
    fd_close(&probe->schedstat_fd);
    fd_close(&probe->syscall_fd);
}

bool probe_clocks(const struct thread_probe *probe, struct thread_clocks *clocks)
{
    char text[96], *at = text;
    if (!procfs_reread(probe->schedstat_fd, text, sizeof text))
        return false;
    clocks->cpu = strtoull(at, &at, 10);
    clocks->queued = strtoull(at, &at, 10);
    clocks->slices = strtoull(at, &at, 10);
    return true;
}

/* The file holds "running", or the call's number, perhaps its arguments, and then sp and pc. */
enum thread_state probe_state(const struct thread_probe *probe, struct blocked_at *at)
{
    char text[256], *rest = text;
    if (!procfs_reread(probe->syscall_fd, text, sizeof text))
        return errno == EPERM || errno == EACCES ? THREAD_DENIED : THREAD_GONE;
    if (text[0] == 'r')
        return THREAD_RUNNING;
    *at = (struct blocked_at){.syscall = strtoll(rest, &rest, 10)};
    for (size_t field = 0; field < 8 && *rest == ' '; field++) {
        at->sp = at->pc;
        at->pc = strtoull(rest, &rest, 16);
        if (at->syscall >= 0 && field < ARRAY_SIZE(at->arguments))
            at->arguments[field] = at->pc;
    }
    return at->sp || at->pc ? THREAD_BLOCKED : THREAD_GONE; /* a zombie has neither */
}
