#include "format/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/text.h"

static int create_temporary(struct outfile *file, mode_t mode)
{
    AUTO_FREE char *directory = path_directory(file->path);
    for (int attempt = 0; attempt < 100; attempt++) {
        AUTO_FREE char *name = xasprintf("%s/.sprof-%d-%" PRIx64, directory, getpid(), clock_now());
        const int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0)
            file->temporary = TAKE(name);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

/* The descriptor that the path stands for, or -1. Such names must not be replaced. */
static int named_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    if (text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/"))
        return (int)strtol(path_base(path), NULL, 10);
    return -1;
}

static int open_target(struct outfile *file, mode_t mode)
{
    const int named = named_descriptor(file->path);
    if (named >= 0)
        return fcntl(named, F_DUPFD_CLOEXEC, 3);
    struct stat status;
    if (stat(file->path, &status))
        return errno == ENAMETOOLONG || !file->path[0] ? -1 : create_temporary(file, mode);
    if (S_ISREG(status.st_mode))
        return create_temporary(file, mode);
    if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))
        return open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return -1;
}

struct error *outfile_open(struct outfile *file, const char *path, mode_t mode)
{
    *file = (struct outfile){.path = xstrdup(path)};
    file->fd = open_target(file, mode);
    if (file->fd >= 0)
        return NULL;
    struct error *error = error_os(errno, "cannot write %s", path);
    outfile_close(file);
    return error;
}

struct error *outfile_commit(struct outfile *file, bool keep_old)
{
    if (!file->temporary)
        return NULL;
    AUTO_FREE char *old = xasprintf("%s.old", file->path);
    if (keep_old && rename(file->path, old) && errno != ENOENT)
        return error_os(errno, "cannot keep the earlier %s as %s", file->path, old);
    if (rename(file->temporary, file->path))
        return error_os(errno, "cannot write %s", file->path);
    free(TAKE(file->temporary));
    return NULL;
}

void outfile_close(struct outfile *file)
{
    fd_close(&file->fd);
    if (file->temporary)
        unlink(file->temporary);
    free(TAKE(file->temporary));
    free(TAKE(file->path));
}
