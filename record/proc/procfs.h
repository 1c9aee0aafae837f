/* What /proc says about processes and threads. Any thread's ID will do for its process. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "format/base/buf.h"

/* Opens /proc/TID/task/TID/NAME. The descriptor stays with that thread even if its ID is reused. */
int procfs_open(uint32_t tid, const char *name);

/* Reads a small file again from its start, as a string. False if that fails, with errno set. */
bool procfs_reread(int fd, char *text, size_t size);

/* The number in a file under /proc/sys or /sys, or `otherwise`. */
long procfs_setting(const char *path, long otherwise);

#define MAX_CPUS 8192

/* Appends the numbers of a list such as "0-3,8", as far as they are below `limit`. */
void procfs_parse_ranges(const char *list, uint32_t limit, u32_vec *numbers);

/* Appends the IDs of all processes. */
void procfs_processes(u32_vec *pids);

/* The ID that was given out last, or 0. */
uint32_t procfs_last_id(void);
uint32_t procfs_reread_last_id(int loadavg_fd);

/* Appends the IDs of the process's threads. Returns 0 or an errno value. */
int procfs_threads(uint32_t pid, u32_vec *tids);

/* Appends the IDs of the processes that the thread has started, and that still exist. */
void procfs_children(uint32_t tid, u32_vec *pids);

#define THREAD_NAME_SIZE 64
bool procfs_name(uint32_t tid, char name[THREAD_NAME_SIZE]);

/* Whether to check a thread's name at its Nth sample. Most are named early in life, if ever. */
static inline bool thread_name_is_due(uint64_t sample_count)
{
    return is_power_of_two(sample_count) || sample_count % 128 == 0;
}

/* Appends the command line, with spaces between its words. */
void procfs_command(uint32_t pid, struct buf *out);

/* Where a link such as "exe" points, as "maps" would show it, or NULL. For the caller to free. */
char *procfs_link(const char *path);

/* Appends the numbers of the process's open descriptors. */
void procfs_descriptors(uint32_t tid, u32_vec *fds);

/* What one of them is open on; false if it is not. */
bool procfs_stat_descriptor(uint32_t tid, uint32_t fd, struct stat *file);

/* Its O_ flags, or 0. */
unsigned procfs_descriptor_flags(uint32_t tid, uint32_t fd);

struct thread_status {
    char name[THREAD_NAME_SIZE];
    char state; /* as ps shows it */
    uint32_t pid, parent_pid, tracer_pid;
    uint32_t inner_pid, inner_tid; /* as it knows itself, in its own namespace */
    uid_t real_uid, effective_uid;
    uint64_t pending_signals, caught_signals; /* from bit 0; those that it blocks are not pending */
    bool seccomp_filtered;
    bool owned_by_root; /* its files in /proc are, which they also are if it is not dumpable */
};

/* False if there is no such thread. */
bool procfs_status(uint32_t tid, struct thread_status *status);

/* The ID of the process's thread that knows itself by `inner_tid`, or 0. */
uint32_t procfs_outer_tid(uint32_t pid, uint32_t inner_tid);

/* The most bytes that the process has had resident, or 0. */
uint64_t procfs_most_resident(uint32_t tid);

/* Given a descriptor of "stat": whether the thread lives, or with `whole_process` any of them. */
bool procfs_is_alive(int stat_fd, bool whole_process);

bool procfs_is_epoll(uint32_t tid, uint32_t fd);

bool procfs_is_kernel_thread(uint32_t tid);

/* A number that its PID namespace alone has, or 0. */
uint64_t procfs_pid_namespace(uint32_t tid);

/* The CPU that the thread runs on, waits for or last left; -1 if it has gone. */
int procfs_last_cpu(uint32_t tid);

/* An address near the top of the stack that the process began on, or 0. */
uint64_t procfs_first_stack(uint32_t tid);

/* The thread's CPU time in the kernel, as the timer's ticks estimate it. */
uint64_t procfs_kernel_time(uint32_t tid);

struct thread_activity {
    char state;         /* as ps shows it, or 0 if the thread has gone */
    uint64_t user_time; /* in ticks */
};

struct thread_activity procfs_activity(uint32_t tid);

/* Given a descriptor of "stat": how long ago it was started. */
uint64_t procfs_age(int stat_fd);

struct process_origin {
    uint32_t parent_pid;
    uint64_t least_age;   /* its start is known only to a tick */
    uint64_t first_stack; /* as procfs_first_stack gives it */
    bool is_ending, is_kernels;
};

/* False if there is no such process. */
bool procfs_origin(uint32_t pid, struct process_origin *origin);

/* True for the ancestor itself too. */
bool procfs_descends_from(uint32_t pid, uint32_t ancestor);
