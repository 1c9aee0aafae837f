#include "record/events/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/events/tracepoints.h"
#include "record/proc/procfs.h"

/* A probe is busy until the kernel has closed the events of a sprof that was killed. */
#define REMOVAL_INTERVAL (20 * MILLISECOND)
#define MAX_REMOVAL_TRIES 3000

#define MAX_COMMAND 128

static int command(int folder_fd, const char *text, size_t length)
{
    AUTO_CLOSE int fd = openat(folder_fd, "dynamic_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd < 0 || write(fd, text, length) < 0 ? errno : 0;
}

static void close_all_but(int first, int second)
{
    for (int fd = 0, limit = getdtablesize(); fd < limit; fd++) {
        if (fd > MAX(first, second) && syscall(SYS_close_range, fd, ~0U, 0) == 0)
            break;
        if (fd != first && fd != second)
            close(fd);
    }
}

/*
 * sprof sends it the command that removes each probe before it adds that. They wait in the socket,
 * since a fork of a program with threads may not allocate.
 */
static _Noreturn void clean_up_after_parent(int socket_fd, int folder_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "probe-cleaner");
    close_all_but(socket_fd, folder_fd);
    struct pollfd parent = {.fd = socket_fd, .events = POLLRDHUP};
    while (poll(&parent, 1, -1) <= 0)
        continue;
    char text[MAX_COMMAND];
    const struct timespec interval = clock_timespec(REMOVAL_INTERVAL);
    int tries = 0;
    for (ssize_t length; (length = read(socket_fd, text, sizeof text)) > 0;)
        while (command(folder_fd, text, (size_t)length) == EBUSY && tries++ < MAX_REMOVAL_TRIES)
            nanosleep(&interval, NULL);
    _exit(0);
}

bool probes_can_be_had(const char *kind)
{
    const char *folder;
    struct error *error = tracefs_find(&folder);
    AUTO_FREE char *path = error ? NULL : xasprintf("%s/%s_events", folder, kind);
    error_destroy(error);
    return path && eaccess(path, W_OK) == 0;
}

struct error *probes_open(struct probes *probes)
{
    if (probes->cleaner)
        return NULL;
    const char *folder;
    TRY(tracefs_find(&folder));
    AUTO_CLOSE int folder_fd = open(folder, O_PATH | O_CLOEXEC);
    int ends[2];
    if (folder_fd < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_os(errno, "cannot prepare for probes");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    const pid_t pid = fork();
    if (pid < 0)
        return error_os(errno, "cannot start a process to remove probes");
    if (pid == 0)
        clean_up_after_parent(theirs, folder_fd);
    *probes = (struct probes){
        .cleaner = pid, .cleaner_fd = fd_take(&ours), .folder_fd = fd_take(&folder_fd)};
    /* Containers share tracefs, and may share process IDs. */
    snprintf(probes->group, sizeof probes->group, "sprof_%d_%x", getpid(), (unsigned)clock_now());
    return NULL;
}

void probes_close(struct probes *probes)
{
    if (!probes->cleaner)
        return;
    fd_close(&probes->cleaner_fd);
    fd_close(&probes->folder_fd);
    RETRY_INTERRUPTED(waitpid(probes->cleaner, NULL, 0));
    probes->cleaner = 0;
}

/* Returns 0 or an errno value. */
static int add(struct probes *probes, const char *place, uint64_t *id)
{
    const unsigned number = probes->count++;
    AUTO_FREE char *removal = xasprintf("-:%s/p%u\n", probes->group, number);
    AUTO_FREE char *addition = xasprintf("p:%s/p%u %s\n", probes->group, number, place);
    if (send(probes->cleaner_fd, removal, strlen(removal), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return errno == EAGAIN ? ENOSPC : errno;
    const int code = command(probes->folder_fd, addition, strlen(addition));
    if (code)
        return code;
    AUTO_FREE char *path = xasprintf("events/%s/p%u/id", probes->group, number);
    AUTO_CLOSE int fd = openat(probes->folder_fd, path, O_RDONLY | O_CLOEXEC);
    char text[32];
    if (fd < 0 || !procfs_reread(fd, text, sizeof text))
        return errno;
    *id = strtoull(text, NULL, 10);
    return 0;
}

struct error *probes_add_kernel(struct probes *probes, const char *function, uint64_t *id)
{
    TRY(probes_open(probes));
    const int code = add(probes, function, id);
    if (code == ENOENT || code == EINVAL)
        return error_new("the kernel has no function %s that can be probed; /proc/kallsyms lists "
                         "those that were not inlined",
                         function);
    if (code == EADDRNOTAVAIL)
        return error_new("the kernel has several functions named %s", function);
    return code ? error_os(code, "cannot put a kprobe on %s", function) : NULL;
}

struct error *probes_add_user(struct probes *probes, int binary_fd, uint64_t file_offset,
                              uint64_t *id)
{
    TRY(probes_open(probes));
    AUTO_FREE char *place = xasprintf("/proc/self/fd/%d:%#" PRIx64, binary_fd, file_offset);
    const int code = add(probes, place, id);
    return code ? error_os(code, "the kernel refused a uprobe") : NULL;
}
