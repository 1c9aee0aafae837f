#include "format/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/clock.h"

void fd_close(int *fd)
{
    const int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int fd_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int fd_read_all(int fd, size_t limit, struct buf *out)
{
    for (const size_t start = out->size; out->size - start <= limit;) {
        const size_t wanted = CLAMP(out->size - start, 4 * KIB, MIB);
        const ssize_t got = read(fd, buf_room(out, wanted), wanted);
        if (got == 0)
            return 0;
        if (got > 0)
            out->size += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

int file_read_all(const char *path, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? errno : fd_read_all(fd, limit, out);
}

int file_open_regular(const char *path, struct stat *status)
{
    if (stat(path, status))
        return -1;
    if (S_ISREG(status->st_mode)) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
            return fd;
        fd_close(&fd);
    }
    errno = EINVAL;
    return -1;
}

bool file_read_regular(const char *path, size_t limit, struct stat *status, struct buf *out)
{
    AUTO_CLOSE int fd = file_open_regular(path, status);
    return fd >= 0 && status->st_size && fd_read_all(fd, limit, out) == 0;
}

int rename_new(int old_folder, const char *old_name, int new_folder, const char *new_name)
{
    const unsigned no_replace = 1;
    return (int)syscall(SYS_renameat2, old_folder, old_name, new_folder, new_name, no_replace);
}

uint64_t file_mtime(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool has_spare_descriptors(void)
{
    int pairs[2][2] = {{-1, -1}, {-1, -1}};
    const bool has_them = pipe2(pairs[0], O_CLOEXEC) == 0 && pipe2(pairs[1], O_CLOEXEC) == 0;
    for (size_t i = 0; i < 4; i++)
        fd_close(&pairs[i / 2][i % 2]);
    return has_them;
}

void reserve_descriptors(size_t count)
{
    const size_t limit = (size_t)sysconf(_SC_OPEN_MAX);
    const int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(count, limit - 1));
    if (fd >= 0)
        close(fd);
}

uint32_t socket_peer(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) ? 0 : (uint32_t)peer.pid;
}
