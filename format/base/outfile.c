#include "format/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/path.h"
#include "format/base/shared_path.h"
#include "format/base/text.h"

static struct error *create_temporary(struct outfile *file, mode_t mode)
{
    AUTO_FREE char *directory = path_directory(file->path);
    TRY(shared_path_open(directory, &file->folder));
    for (int attempt = 0; attempt < 100; attempt++) {
        AUTO_FREE char *name = xasprintf(".sprof-%d-%" PRIx64, getpid(), clock_now());
        file->fd = openat(file->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file->fd >= 0) {
            file->temporary = TAKE(name);
            return NULL;
        }
        if (errno != EEXIST)
            break;
    }
    const int code = errno;
    fd_close(&file->folder);
    return error_plain(code);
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

static struct error *open_target(struct outfile *file, mode_t mode)
{
    const int named = named_descriptor(file->path);
    if (named >= 0) {
        file->fd = fcntl(named, F_DUPFD_CLOEXEC, 3);
        return file->fd < 0 ? error_plain(errno) : NULL;
    }
    AUTO_CLOSE int found = -1;
    struct error *error = shared_path_open(file->path, &found);
    if (error && (error->code != ENOENT || !file->path[0]))
        return error;
    error_destroy(error);
    struct stat status;
    if (found < 0 || fstat(found, &status) || S_ISREG(status.st_mode))
        return create_temporary(file, mode);
    if (!S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode))
        return error_plain(S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
    file->fd = shared_path_reopen(found, O_WRONLY);
    return file->fd < 0 ? error_plain(errno) : NULL;
}

struct error *outfile_open(struct outfile *file, const char *path, mode_t mode)
{
    *file = (struct outfile){.fd = -1, .path = xstrdup(path)};
    struct error *error = error_context(open_target(file, mode), "cannot write %s", path);
    if (error)
        outfile_close(file);
    return error;
}

static void drop_temporary(struct outfile *file)
{
    fd_close(&file->folder);
    free(TAKE(file->temporary));
}

struct error *outfile_commit(struct outfile *file, bool keep_old)
{
    if (!file->temporary)
        return NULL;
    const char *name = path_base(file->path);
    AUTO_FREE char *old = xasprintf("%s.old", name);
    if (keep_old && renameat(file->folder, name, file->folder, old) && errno != ENOENT)
        return error_os(errno, "cannot keep the earlier %s as %s.old", file->path, file->path);
    if (renameat(file->folder, file->temporary, file->folder, name))
        return error_os(errno, "cannot write %s", file->path);
    drop_temporary(file);
    return NULL;
}

struct error *outfile_commit_new(struct outfile *file, const char *name)
{
    if (!file->temporary)
        return error_new("cannot write %s: it is not a regular file", file->path);
    int failed = rename_new(file->folder, file->temporary, file->folder, name);
    if (failed && errno != EEXIST) { /* as on NFS */
        failed = linkat(file->folder, file->temporary, file->folder, name, 0);
        if (!failed)
            unlinkat(file->folder, file->temporary, 0);
    }
    /* A file system that can do neither leaves a race. */
    if (failed && errno != EEXIST) {
        if (faccessat(file->folder, name, F_OK, 0) == 0)
            return error_plain(EEXIST);
        failed = renameat(file->folder, file->temporary, file->folder, name);
    }
    if (failed)
        return error_os(errno, "cannot write %s", file->path);
    drop_temporary(file);
    return NULL;
}

void outfile_close(struct outfile *file)
{
    fd_close(&file->fd);
    if (file->temporary) {
        unlinkat(file->folder, file->temporary, 0);
        drop_temporary(file);
    }
    free(TAKE(file->path));
}
