#include "record/poll/causes/causes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/text.h"
#include "format/event/wait_keys.h"
#include "record/proc/memory.h"
#include "record/proc/procfs.h"

#define MAX_POLLED 16
#define LOCK_TABLE_COST_FACTOR 200

enum wait_kind {
    WAIT_OTHER,
    WAIT_FUTEX,
    WAIT_READ,
    WAIT_WRITE,
    WAIT_ACCEPT,
    WAIT_PATH, /* on a file that is named, and not yet open */
    WAIT_FLOCK,
    WAIT_FCNTL,
    WAIT_POLL,
    WAIT_EPOLL,
    WAIT_SELECT,
    WAIT_CHILD,
    WAIT_SLEEP,
    WAIT_SIGNAL,
    WAIT_SEMAPHORE,
    WAIT_KIND_COUNT,
};

static const char *const calls_by_kind[WAIT_KIND_COUNT] = {
    [WAIT_FUTEX] = " futex ",
    [WAIT_READ] = " read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg getdents64 fstat ",
    [WAIT_WRITE] =
        (" write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg sendfile connect"
         " fsync fdatasync sync_file_range fallocate ftruncate "),
    [WAIT_ACCEPT] = " accept accept4 ",
    [WAIT_PATH] =
        (" open openat openat2 stat lstat newfstatat statx unlink unlinkat rename renameat"
         " renameat2 mkdir mkdirat execve sync syncfs msync "),
    [WAIT_FLOCK] = " flock ",
    [WAIT_FCNTL] = " fcntl ",
    [WAIT_POLL] = " poll ppoll ",
    [WAIT_EPOLL] = " epoll_wait epoll_pwait epoll_pwait2 ",
    [WAIT_SELECT] = " select pselect6 io_uring_enter io_getevents ",
    [WAIT_CHILD] = " wait4 waitid vfork clone clone3 ",
    [WAIT_SLEEP] = " nanosleep clock_nanosleep ",
    [WAIT_SIGNAL] = " pause rt_sigsuspend rt_sigtimedwait ",
    [WAIT_SEMAPHORE] = " semop semtimedop ",
};

static const char *name_of_call(int64_t number)
{
    const struct arch *arch = arch_native();
    return number < arch->syscall_count && arch->syscall_names[number] ? arch->syscall_names[number]
                                                                       : "an unknown call";
}

static enum wait_kind kind_of(int64_t number)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", name_of_call(number));
    for (enum wait_kind kind = WAIT_FUTEX; kind < WAIT_KIND_COUNT; kind++)
        if (strstr(calls_by_kind[kind], word))
            return kind;
    return WAIT_OTHER;
}

#define NAME(cause, ...) snprintf((cause)->thing, sizeof(cause)->thing, __VA_ARGS__)

void cause_finder_deinit(struct cause_finder *finder)
{
    channels_deinit(&finder->channels);
    buf_deinit(&finder->lock_table);
}

static void find_for_descriptor(struct cause_finder *finder, const struct watched_thread *thread,
                                uint32_t fd, enum wait_kind kind, struct wait_cause *cause)
{
    const struct open_file file = open_file_of(thread->tid, fd);
    const struct channel_end end = {thread->pid, thread->tid, file.inode};
    if (file.kind == OPEN_PIPE) {
        NAME(cause, "%s", kind == WAIT_WRITE ? THING_FULL_PIPE : THING_EMPTY_PIPE);
        cause->process =
            channels_pipe_peer(&finder->channels, finder->threads, end, kind != WAIT_WRITE);
        cause->may_change = !cause->process;
    } else if (file.kind == OPEN_SOCKET) {
        const struct socket_facts facts = channels_socket(&finder->channels, finder->threads, end);
        NAME(cause, THING_SOCKET "%s%s%s", *facts.address ? " " : "", facts.address,
             kind == WAIT_ACCEPT || facts.listens ? " (listening)" : "");
        cause->process = facts.peer_pid;
        cause->may_change = !*facts.address;
    } else if (file.kind == OPEN_PATH) {
        const char *path = file.name + excess(strlen(file.name), sizeof cause->thing - 16);
        NAME(cause, THING_FILE " %s%s", path > file.name ? "..." : "", path);
    } else {
        NAME(cause, THING_EVENTS);
    }
}

/* Among several descriptors, a lone socket is what the thread is there for. */
static void find_among(struct cause_finder *finder, const struct watched_thread *thread,
                       const struct pollfd *watched, size_t count, struct wait_cause *cause)
{
    const struct pollfd *chosen = count == 1 ? watched : NULL;
    size_t sockets = 0;
    for (size_t i = 0; i < count && count > 1; i++)
        if (watched[i].fd >= 0 &&
            open_file_of(thread->tid, (uint32_t)watched[i].fd).kind == OPEN_SOCKET)
            chosen = sockets++ ? NULL : &watched[i];
    if (chosen && chosen->fd >= 0)
        find_for_descriptor(finder, thread, (uint32_t)chosen->fd,
                            chosen->events & POLLIN ? WAIT_READ : WAIT_WRITE, cause);
    else
        NAME(cause, count ? THING_EVENTS : THING_SLEEP);
}

static void find_for_poll(struct cause_finder *finder, const struct watched_thread *thread,
                          const uint64_t arguments[6], struct wait_cause *cause)
{
    struct pollfd watched[MAX_POLLED];
    const size_t count = (uint32_t)arguments[1], size = count * sizeof *watched;
    if (count <= MAX_POLLED && memory_read(thread->tid, arguments[0], watched, size) == size)
        find_among(finder, thread, watched, count, cause);
    else
        NAME(cause, THING_EVENTS);
}

/* The kernel lists all that a set watches, so a thread whose set is large is seldom asked again. */
static void find_for_epoll(struct cause_finder *finder, struct watched_thread *thread, uint32_t fd,
                           struct wait_cause *cause)
{
    NAME(cause, THING_EVENTS);
    const uint64_t began = clock_now();
    if (began < thread->next_epoll_reading)
        return;
    AUTO_FREE char *name = xasprintf("fdinfo/%u", fd);
    AUTO_CLOSE int info = procfs_open(thread->tid, name);
    char text[4 * KIB];
    procfs_reread(info, text, sizeof text);
    struct pollfd watched[MAX_POLLED + 1];
    size_t count = 0;
    for (char *at = text; count <= MAX_POLLED && (at = strstr(at, "\ntfd:")); count++) {
        watched[count].fd = (int)strtol(at + strlen("\ntfd:"), &at, 10);
        watched[count].events =
            (short)(text_starts_with(at, " events:") ? strtol(at + strlen(" events:"), NULL, 16)
                                                     : 0);
    }
    if (count > MAX_POLLED)
        thread->next_epoll_reading = began + SECOND;
    else if (count)
        find_among(finder, thread, watched, count, cause);
}

/* A waiter's line follows that of the lock in its way, and has "->" before its kind. */
static uint32_t holder_in_table(char *table, uint32_t waiter, uint64_t inode)
{
    long holder = 0;
    for (char *line; (line = strsep(&table, "\n"));) {
        const char *arrow = strstr(line, "->"), *colon = strchr(line, ':');
        char pid[16], file[64];
        if (!colon ||
            sscanf(arrow ? arrow + 2 : colon + 1, "%*s %*s %*s %15s %63s", pid, file) != 2)
            continue;
        const char *number = strrchr(file, ':');
        if (!arrow)
            holder = strtol(pid, NULL, 10);
        else if (strtol(pid, NULL, 10) == waiter && number &&
                 strtoull(number + 1, NULL, 10) == inode)
            return (uint32_t)MAX(holder, 0);
    }
    return 0;
}

static void find_for_file_lock(struct cause_finder *finder, const struct watched_thread *thread,
                               uint32_t fd, struct wait_cause *cause)
{
    const struct open_file file = open_file_of(thread->tid, fd);
    const char *path = file.name + excess(strlen(file.name), sizeof cause->thing - 16);
    NAME(cause, THING_FILE_LOCK " %s%s", path > file.name ? "..." : "", path);
    cause->may_change = true;
    if (clock_now() >= finder->next_lock_reading) {
        const uint64_t cpu_before = clock_cpu();
        finder->lock_table.size = 0;
        file_read_all("/proc/locks", 16 * MIB, &finder->lock_table);
        finder->next_lock_reading = clock_after_rest(cpu_before, LOCK_TABLE_COST_FACTOR);
    }
    AUTO_FREE char *table = xstrdup(buf_text(&finder->lock_table));
    struct stat status;
    if (procfs_stat_descriptor(thread->tid, fd, &status))
        cause->process = holder_in_table(table, thread->pid, status.st_ino);
}

static void find_for_child(const struct blocked_at *at, struct wait_cause *cause)
{
    const char *call = name_of_call(at->syscall);
    const int32_t pid = strcmp(call, "wait4") == 0 ? (int32_t)at->arguments[0]
                        : strcmp(call, "waitid") == 0 && (uint32_t)at->arguments[0] == P_PID
                            ? (int32_t)at->arguments[1]
                            : 0;
    NAME(cause, THING_CHILD);
    cause->process = (uint32_t)MAX(pid, 0);
}

static void find_outside_calls(const struct watched_thread *thread, struct wait_cause *cause)
{
    struct thread_status status;
    const bool is_stopped = procfs_status(thread->tid, &status) && strchr("tT", status.state);
    NAME(cause, is_stopped ? "being stopped" : "page fault");
}

/* A line is like "[<0>] pipe_read+0x2a/0x90". The frames that every call enters by tell nothing. */
void wait_cause_add_kernel_stack(struct cause_finder *finder, uint32_t tid,
                                 struct wait_cause *cause)
{
    if (!finder->reads_kernel_stacks)
        return;
    AUTO_CLOSE int fd = procfs_open(tid, "stack");
    char text[2 * KIB];
    errno = fd < 0 ? errno : 0;
    if (fd < 0 || !procfs_reread(fd, text, sizeof text)) {
        finder->reads_kernel_stacks = errno != EACCES && errno != EPERM;
        return;
    }
    size_t used = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        char *name = strchrnul(line, ' ');
        name[strcspn(name, "+.")] = '\0';
        if (strstr(name, "syscall") || strstr(name, "sys_call") ||
            used + strlen(name) >= sizeof cause->kernel_stack)
            break;
        used = (size_t)(stpcpy(cause->kernel_stack + used, name + (!used && *name)) -
                        cause->kernel_stack);
    }
}

void wait_cause_find(struct cause_finder *finder, struct watched_thread *thread,
                     const struct blocked_at *at, struct wait_cause *cause)
{
    *cause = (struct wait_cause){0};
    if (at->syscall < 0) {
        find_outside_calls(thread, cause);
        return;
    }
    const uint32_t fd = (uint32_t)at->arguments[0], command = (uint32_t)at->arguments[1];
    static const char *const plain_things[WAIT_KIND_COUNT] = {[WAIT_PATH] = "file system",
                                                              [WAIT_SELECT] = THING_EVENTS,
                                                              [WAIT_SLEEP] = THING_SLEEP,
                                                              [WAIT_SIGNAL] = THING_SIGNAL,
                                                              [WAIT_SEMAPHORE] = THING_SEMAPHORE};
    enum wait_kind kind = kind_of(at->syscall);
    if (kind == WAIT_FCNTL)
        kind = command == F_SETLKW || command == F_OFD_SETLKW ? WAIT_FLOCK : WAIT_OTHER;
    if (kind == WAIT_SELECT && !fd && strstr(name_of_call(at->syscall), "select"))
        kind = WAIT_SLEEP;
    if (kind == WAIT_FUTEX)
        futex_cause_find(finder, thread, at->arguments, cause);
    else if (kind == WAIT_READ || kind == WAIT_WRITE || kind == WAIT_ACCEPT)
        find_for_descriptor(finder, thread, fd, kind, cause);
    else if (kind == WAIT_POLL)
        find_for_poll(finder, thread, at->arguments, cause);
    else if (kind == WAIT_EPOLL)
        find_for_epoll(finder, thread, fd, cause);
    else if (kind == WAIT_FLOCK)
        find_for_file_lock(finder, thread, fd, cause);
    else if (kind == WAIT_CHILD)
        find_for_child(at, cause);
    else
        NAME(cause, "%s", plain_things[kind] ? plain_things[kind] : name_of_call(at->syscall));
    /* In another PID namespace, the number that it gave means another process. */
    if (kind == WAIT_CHILD && watched_inner_tid(thread) != thread->tid)
        cause->process = 0;
}
