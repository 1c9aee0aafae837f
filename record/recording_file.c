#include "record/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/shared_path.h"

#define FILE_MODE 0600
#define COPY_STEP (256 * KIB)

struct error *recording_file_open(struct recording_file *file, const char *path)
{
    TRY(outfile_open(&file->out, path, FILE_MODE));
    if (!file->out.temporary)
        return NULL;
    /* Otherwise the next write would hide a truncation behind a hole. */
    fcntl(file->out.fd, F_SETFL, O_APPEND);
    AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    file->absolute_path = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    return NULL;
}

void recording_file_close(struct recording_file *file)
{
    outfile_close(&file->out);
    free(TAKE(file->absolute_path));
    free(TAKE(file->rescue_path));
}

struct error *recording_file_publish(struct recording_file *file)
{
    struct error *error = outfile_commit(&file->out, true);
    if (error && error->code == ENOENT) /* the command has removed it already */
        error_destroy(TAKE(error));
    return error;
}

bool recording_file_is_intact(const struct recording_file *file, uint64_t size)
{
    struct stat status;
    return !file->absolute_path || fstat(file->out.fd, &status) || (uint64_t)status.st_size == size;
}

void recording_file_finish(struct recording_file *file)
{
    if (!file->absolute_path)
        fd_close(&file->out.fd);
}

static bool is_at(const struct recording_file *file, const char *path)
{
    struct stat ours, named;
    return fstat(file->out.fd, &ours) == 0 && stat(path, &named) == 0 &&
           ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

/* Returns 0 or an errno value. */
static int copy_contents(int from, int to)
{
    AUTO_FREE uint8_t *bytes = xmalloc(COPY_STEP);
    for (off_t offset = 0;;) {
        const ssize_t size = RETRY_INTERRUPTED(pread(from, bytes, COPY_STEP, offset));
        if (size <= 0)
            return size ? errno : 0;
        const int code = fd_write_all(to, bytes, (size_t)size);
        if (code)
            return code;
        offset += size;
    }
}

/* A file without a name cannot be given one, so a copy takes its place. */
static struct error *copy_to(struct recording_file *file, const char *path)
{
    TRY(error_context(shared_path_make_folders(path), "cannot write %s", path));
    struct outfile opened;
    TRY(outfile_open(&opened, path, FILE_MODE));
    CLEANUP(outfile_close) struct outfile copy = opened;
    const int code = copy.temporary ? copy_contents(file->out.fd, copy.fd) : EEXIST;
    if (code)
        return error_os(code, "cannot write %s", path);
    TRY(outfile_commit(&copy, true));
    fd_close(&file->out.fd);
    file->out.fd = fd_take(&copy.fd);
    return NULL;
}

static struct error *rescue(struct recording_file *file, struct error *cause)
{
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *path =
        xasprintf("%s/sprof-%d.data", folder && *folder ? folder : "/tmp", getpid());
    struct error *error = copy_to(file, path);
    if (error) {
        error_destroy(error);
        return error_context(cause, "the recording was removed or moved, and cannot be put back");
    }
    file->rescue_path = TAKE(path);
    return error_context(cause, "the recording is in %s, as it was removed and cannot be put back",
                         file->rescue_path);
}

struct error *recording_file_put_back(struct recording_file *file, bool *was_displaced)
{
    *was_displaced = file->absolute_path && !file->rescue_path && !is_at(file, file->out.path) &&
                     !is_at(file, file->absolute_path);
    if (!*was_displaced)
        return NULL;
    struct error *error = copy_to(file, file->out.path);
    if (error && error->code == ENOENT) { /* the working directory has been removed */
        error_destroy(error);
        error = copy_to(file, file->absolute_path);
    }
    return error ? rescue(file, error) : NULL;
}

bool recording_file_is_nameless(const struct recording_file *file)
{
    struct stat status;
    return file->absolute_path && fstat(file->out.fd, &status) == 0 && !status.st_nlink;
}

char *recording_file_own_path(const struct recording_file *file)
{
    return file->absolute_path ? xasprintf("/proc/self/fd/%d", file->out.fd)
                               : xstrdup(file->out.path);
}
