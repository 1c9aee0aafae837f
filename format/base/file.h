/* Plain file input and output. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "format/base/buf.h"
#include "format/base/error.h"

/* Closes a descriptor unless it is negative, and leaves -1. Keeps errno. */
void fd_close(int *fd);
#define AUTO_CLOSE CLEANUP(fd_close)

/* Moves a descriptor out of a variable, so that its cleanup does nothing. */
static inline int fd_take(int *fd)
{
    const int taken = *fd;
    *fd = -1;
    return taken;
}

/* These return 0 or an errno value. */
int fd_write_all(int fd, const void *bytes, size_t size);
int fd_read_all(int fd, size_t limit, struct buf *out); /* appends; EFBIG beyond the limit */
int file_read_all(const char *path, size_t limit, struct buf *out);

/*
 * Opens a path that came from elsewhere. Anything but a regular file is refused with EINVAL
 * before it is opened, since opening a device or FIFO can have effects. Returns -1 and sets errno.
 */
int file_open_regular(const char *path, struct stat *status);

/* Appends all of such a file. False on failure, or if it claims to be empty, as those under /proc
 * do, some of which never end. */
bool file_read_regular(const char *path, size_t limit, struct stat *status, struct buf *out);

/* Like renameat, but fails with EEXIST rather than replace a file. */
int rename_new(int old_folder, const char *old_name, int new_folder, const char *new_name);

uint64_t file_mtime(const struct stat *status);

/* Lifts the soft limit on descriptors to the hard one. */
void raise_descriptor_limit(void);

/* Whether a few more files can be opened. */
bool has_spare_descriptors(void);

/* Once a process has threads, each growth of its table of descriptors stalls it for some 10 ms. */
void reserve_descriptors(size_t count);

/* The process at the other end of a local socket, or 0 if it cannot be seen. */
uint32_t socket_peer(int connection);
