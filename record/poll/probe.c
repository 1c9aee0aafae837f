#include "record/poll/probe.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"

/* Reading a stack needs a few of its own. */
#define SPARE_DESCRIPTORS 32

static bool leaves_too_few(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + SPARE_DESCRIPTORS > limit.rlim_cur;
}

struct error *probe_check_kernel(void)
{
    CLEANUP(probe_close) struct thread_probe self;
    struct thread_clocks clocks;
    const int code = probe_open(&self, (uint32_t)getpid());
    if (code && code != ENOENT)
        return error_os(code, "cannot read /proc");
    if (code || !probe_clocks(&self, &clocks) || !clocks.slices)
        return error_new("--wall and the ptrace sampler need /proc/PID/schedstat and "
                         "/proc/PID/syscall. A sandbox "
                         "such as gVisor has neither, and Linux needs CONFIG_SCHED_INFO");
    return NULL;
}

int probe_open(struct thread_probe *probe, uint32_t tid)
{
    *probe = (struct thread_probe){
        .tid = tid, .schedstat_fd = procfs_open(tid, "schedstat"), .status_fd = -1};
    probe->syscall_fd = probe->schedstat_fd < 0 ? -1 : procfs_open(tid, "syscall");
    if (probe->syscall_fd < 0)
        return errno;
    return leaves_too_few(probe->syscall_fd) ? EMFILE : 0;
}

void probe_close(struct thread_probe *probe)
{
    fd_close(&probe->schedstat_fd);
    fd_close(&probe->syscall_fd);
    fd_close(&probe->status_fd);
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

bool probe_departures(struct thread_probe *probe, struct departures *departures)
{
    static const char blocking[] = "\nvoluntary_ctxt_switches:",
                      preempted[] = "\nnonvoluntary_ctxt_switches:";
    const bool opens = probe->status_fd < 0;
    if (opens)
        probe->status_fd = procfs_open(probe->tid, "status");
    char text[8192];
    procfs_reread(probe->status_fd, text, sizeof text);
    if (opens && leaves_too_few(probe->status_fd))
        fd_close(&probe->status_fd);
    const char *first = strstr(text, blocking), *second = first ? strstr(first, preempted) : NULL;
    if (!second)
        return false;
    const uint64_t preemptions = strtoull(second + strlen(preempted), NULL, 10);
    departures->count = strtoull(first + strlen(blocking), NULL, 10) + preemptions;
    departures->any_preempted = preemptions != probe->preemptions;
    probe->preemptions = preemptions;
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
