#include "record/proc/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"

int procfs_open(uint32_t tid, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", tid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool procfs_reread(int fd, char *text, size_t size)
{
    const ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length >= 0;
}

long procfs_setting(const char *path, long otherwise)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[32];
    return procfs_reread(fd, text, sizeof text) ? strtol(text, NULL, 10) : otherwise;
}

void procfs_parse_ranges(const char *list, uint32_t limit, u32_vec *numbers)
{
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const unsigned long first = strtoul(list, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long number = first; number <= last && number < limit; number++)
            VEC_PUSH(numbers, (uint32_t)number);
    }
}

static int list_folder(const char *path, u32_vec *numbers)
{
    DIR *directory = opendir(path);
    if (!directory)
        return errno;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            VEC_PUSH(numbers, (uint32_t)strtoul(entry->d_name, NULL, 10));
    closedir(directory);
    return 0;
}

static int list_numbers(uint32_t pid, const char *name, u32_vec *numbers)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/%s", pid, name);
    return list_folder(path, numbers);
}

void procfs_processes(u32_vec *pids)
{
    list_folder("/proc", pids);
}

uint32_t procfs_last_id(void)
{
    AUTO_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    return procfs_reread_last_id(fd);
}

uint32_t procfs_reread_last_id(int loadavg_fd)
{
    char text[128];
    const char *last = procfs_reread(loadavg_fd, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (uint32_t)strtoul(last, NULL, 10) : 0;
}

int procfs_threads(uint32_t pid, u32_vec *tids)
{
    return list_numbers(pid, "task", tids);
}

void procfs_descriptors(uint32_t tid, u32_vec *fds)
{
    list_numbers(tid, "fd", fds);
}

void procfs_children(uint32_t tid, u32_vec *pids)
{
    AUTO_CLOSE int fd = procfs_open(tid, "children");
    AUTO_BUF struct buf list = {0};
    fd_read_all(fd, 16 * MIB, &list);
    char *at = buf_text(&list);
    for (uint32_t pid; (pid = (uint32_t)strtoul(at, &at, 10)) != 0;)
        VEC_PUSH(pids, pid);
}

bool procfs_name(uint32_t tid, char name[THREAD_NAME_SIZE])
{
    AUTO_CLOSE int fd = procfs_open(tid, "comm");
    const bool found = procfs_reread(fd, name, THREAD_NAME_SIZE) && name[0];
    if (found)
        name[strlen(name) - 1] = '\0';
    return found;
}

void procfs_command(uint32_t pid, struct buf *out)
{
    AUTO_CLOSE int fd = procfs_open(pid, "cmdline");
    const size_t start = out->size;
    fd_read_all(fd, 64 * KIB, out);
    while (out->size > start && !out->bytes[out->size - 1])
        out->size--;
    for (size_t i = start; i < out->size; i++)
        out->bytes[i] = out->bytes[i] ? out->bytes[i] : ' ';
}

/* Where the value of a line of "status" begins, or "". The name on the first line is escaped. */
static const char *field(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : "";
}

/* The field lists an ID for each namespace, from the outermost in. */
static uint32_t innermost_id(const char *ids, uint32_t otherwise)
{
    uint32_t id = otherwise;
    for (char *rest; *ids == '\t'; ids = rest) {
        id = (uint32_t)strtoul(ids, &rest, 10);
        if (rest == ids)
            break;
    }
    return id;
}

char *procfs_link(const char *path)
{
    char target[PATH_MAX];
    const ssize_t length = readlink(path, target, sizeof target);
    return length > 0 ? xstrndup(target, (size_t)length) : NULL;
}

bool procfs_stat_descriptor(uint32_t tid, uint32_t fd, struct stat *file)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/fd/%u", tid, fd);
    return stat(path, file) == 0;
}

unsigned procfs_descriptor_flags(uint32_t tid, uint32_t fd)
{
    AUTO_FREE char *name = xasprintf("fdinfo/%u", fd);
    AUTO_CLOSE int info = procfs_open(tid, name);
    char text[96];
    procfs_reread(info, text, sizeof text);
    return (unsigned)strtoul(field(text, "\nflags:"), NULL, 8);
}

bool procfs_status(uint32_t tid, struct thread_status *status)
{
    AUTO_CLOSE int fd = procfs_open(tid, "status");

    AUTO_BUF struct buf contents = {0};
    struct stat file;
    if (fd_read_all(fd, MIB, &contents) || fstat(fd, &file) || !procfs_name(tid, status->name))
        return false;
    const char *text = buf_text(&contents);
    status->state = *field(text, "\nState:\t");
    status->pid = (uint32_t)strtoul(field(text, "\nTgid:"), NULL, 10);
    status->parent_pid = (uint32_t)strtoul(field(text, "\nPPid:"), NULL, 10);
    status->tracer_pid = (uint32_t)strtoul(field(text, "\nTracerPid:"), NULL, 10);
    char *rest;
    status->real_uid = (uid_t)strtoul(field(text, "\nUid:"), &rest, 10);
    status->effective_uid = (uid_t)strtoul(rest, NULL, 10);
    status->inner_pid = innermost_id(field(text, "\nNStgid:"), status->pid);
    status->inner_tid = innermost_id(field(text, "\nNSpid:"), tid);
    status->seccomp_filtered = strtoul(field(text, "\nSeccomp:"), NULL, 10) != 0;
    status->pending_signals = (strtoull(field(text, "\nSigPnd:"), NULL, 16) |
                               strtoull(field(text, "\nShdPnd:"), NULL, 16)) &
                              ~strtoull(field(text, "\nSigBlk:"), NULL, 16);
    status->caught_signals = strtoull(field(text, "\nSigCgt:"), NULL, 16);
    status->owned_by_root = file.st_uid == 0;
    return status->pid != 0;
}

bool procfs_is_epoll(uint32_t tid, uint32_t fd)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/fd/%u", tid, fd);
    char name[32] = "";
    return readlink(path, name, sizeof name - 1) > 0 && strcmp(name, "anon_inode:[eventpoll]") == 0;
}

enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_USER_TIME = 14,
    STAT_KERNEL_TIME = 15,
    STAT_THREAD_COUNT = 20,
    STAT_START_TIME = 22,
    STAT_END_OF_CODE = 27,
    STAT_START_STACK = 28,
    STAT_CPU = 39,
};

/* The kernel's flags of a task. */
enum {
    PF_EXITING = 0x4,
    PF_KTHREAD = 0x200000,
};

/* Where a field of "stat" begins, or "". The name before them may hold anything, even ")". */
static const char *stat_field(const char *text, int number)
{
    const char *at = strrchr(text, ')');
    for (int i = STAT_STATE; at && i <= number; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool procfs_is_alive(int stat_fd, bool whole_process)
{
    char text[1024];
    procfs_reread(stat_fd, text, sizeof text);
    const char state = *stat_field(text, STAT_STATE);
    return state && ((state != 'Z' && state != 'X') ||
                     (whole_process && strtoul(stat_field(text, STAT_THREAD_COUNT), NULL, 10) > 1));
}

uint64_t procfs_pid_namespace(uint32_t tid)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/ns/pid", tid);
    struct stat status;
    return stat(path, &status) ? 0 : status.st_ino;
}

bool procfs_is_kernel_thread(uint32_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "stat");
    char text[256];
    procfs_reread(fd, text, sizeof text);
    return strtoul(stat_field(text, STAT_FLAGS), NULL, 10) & PF_KTHREAD;
}

int procfs_last_cpu(uint32_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "stat");
    char text[1024];
    return procfs_reread(fd, text, sizeof text) ? (int)strtol(stat_field(text, STAT_CPU), NULL, 10)
                                                : -1;
}

uint64_t procfs_first_stack(uint32_t tid)
{
    char text[1024];
    AUTO_CLOSE int fd = procfs_open(tid, "stat");
    return procfs_reread(fd, text, sizeof text)
               ? strtoull(stat_field(text, STAT_START_STACK), NULL, 10)
               : 0;
}

static uint64_t stat_time(int stat_fd, int number)
{
    char text[1024];
    procfs_reread(stat_fd, text, sizeof text);
    return strtoull(stat_field(text, number), NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t procfs_kernel_time(uint32_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "stat");
    return stat_time(fd, STAT_KERNEL_TIME);
}

struct thread_activity procfs_activity(uint32_t tid)
{
    AUTO_CLOSE int fd = procfs_open(tid, "stat");
    char text[1024];
    procfs_reread(fd, text, sizeof text);
    return (struct thread_activity){*stat_field(text, STAT_STATE),
                                    strtoull(stat_field(text, STAT_USER_TIME), NULL, 10)};
}

static uint64_t age_of(uint64_t start_time)
{
    /* A start from before the zero of our time namespace wraps round, and so must this. */
    const uint64_t age = clock_read(CLOCK_BOOTTIME) - start_time;
    return age <= INT64_MAX ? age : 0;
}

uint64_t procfs_age(int stat_fd)
{
    return age_of(stat_time(stat_fd, STAT_START_TIME));
}

bool procfs_origin(uint32_t pid, struct process_origin *origin)
{
    AUTO_CLOSE int fd = procfs_open(pid, "stat");
    char text[1024];
    if (!procfs_reread(fd, text, sizeof text))
        return false;
    const uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    const uint64_t flags = strtoull(stat_field(text, STAT_FLAGS), NULL, 10),
                   start = strtoull(stat_field(text, STAT_START_TIME), NULL, 10);
    /* Until an exec has loaded the program, its stack may still move. */
    const bool is_loaded = strtoull(stat_field(text, STAT_END_OF_CODE), NULL, 10) > 1;
    *origin = (struct process_origin){
        .parent_pid = (uint32_t)strtoul(stat_field(text, STAT_PARENT), NULL, 10),
        .least_age = MAX(age_of((start + 1) * tick), UINT64_C(1)),
        .first_stack = is_loaded ? strtoull(stat_field(text, STAT_START_STACK), NULL, 10) : 0,
        .is_ending = flags & PF_EXITING,
        .is_kernels = flags & PF_KTHREAD,
    };
    return true;
}

uint32_t procfs_outer_tid(uint32_t pid, uint32_t inner_tid)
{
    struct thread_status status;
    if (procfs_status(inner_tid, &status) && status.pid == pid && status.inner_tid == inner_tid)
        return inner_tid;
    AUTO_VEC u32_vec tids = {0};
    procfs_threads(pid, &tids);
    VEC_FOR (tid, &tids)
        if (procfs_status(*tid, &status) && status.inner_tid == inner_tid)
            return *tid;
    return 0;
}

uint64_t procfs_most_resident(uint32_t tid)
{
    static const char key[] = "\nVmHWM:";
    AUTO_CLOSE int fd = procfs_open(tid, "status");
    char text[4096];
    const char *found = procfs_reread(fd, text, sizeof text) ? strstr(text, key) : NULL;
    return found ? strtoull(found + strlen(key), NULL, 10) * KIB : 0;
}

bool procfs_descends_from(uint32_t pid, uint32_t ancestor)
{
    const int max_generations = 1024;
    struct thread_status status;
    for (int i = 0; i < max_generations && pid != ancestor && pid && procfs_status(pid, &status);
         i++)
        pid = status.parent_pid;
    return pid == ancestor;
}
