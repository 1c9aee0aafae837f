#include "format/base/shared_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "format/base/file.h"

#define MAX_LINKS 40

static bool is_planted(int folder, const struct stat *entry)
{
    struct stat status;
    return (S_ISLNK(entry->st_mode) || S_ISFIFO(entry->st_mode)) && entry->st_uid != geteuid() &&
           entry->st_uid != 0 && fstat(folder, &status) == 0 &&
           status.st_mode & (S_IWGRP | S_IWOTH) && entry->st_uid != status.st_uid;
}

static void move_to(int *at, int fd)
{
    fd_close(at);
    *at = fd;
}

static struct error *walk(int *at, const char *path, int *links_left);

static struct error *step(int *at, const char *name, int *links_left)
{
    struct stat status;
    struct statfs system;
    AUTO_CLOSE int entry = openat(*at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (entry < 0 || fstat(entry, &status))
        return error_plain(errno);
    if (is_planted(*at, &status))
        return error_coded(EPERM,
                           "'%s' is a %s that user %u put in a shared folder: remove it, or "
                           "choose another name",
                           name, S_ISLNK(status.st_mode) ? "symbolic link" : "FIFO", status.st_uid);
    if (!S_ISLNK(status.st_mode)) {
        move_to(at, fd_take(&entry));
        return NULL;
    }
    /* Only the kernel can follow the links in /proc. */
    if (fstatfs(entry, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        move_to(at, openat(*at, name, O_PATH | O_CLOEXEC));
        return *at < 0 ? error_plain(errno) : NULL;
    }
    AUTO_FREE char *target = NEW_ARRAY(char, PATH_MAX + 1);
    if (readlinkat(entry, "", target, PATH_MAX) < 0)
        return error_plain(errno);
    return --*links_left < 0 ? error_plain(ELOOP) : walk(at, target, links_left);
}

static struct error *walk(int *at, const char *path, int *links_left)
{
    if (path[0] == '/' || *at < 0)
        move_to(at, open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC));
    if (*at < 0 || !path[0])
        return error_plain(*at < 0 ? errno : ENOENT);
    while (*(path += strspn(path, "/"))) {
        AUTO_FREE char *name = xstrndup(path, strcspn(path, "/"));
        TRY(step(at, name, links_left));
        path += strlen(name);
    }
    return NULL;
}

struct error *shared_path_open(const char *path, int *fd)
{
    AUTO_CLOSE int at = -1;
    TRY(walk(&at, path, &(int){MAX_LINKS}));
    *fd = fd_take(&at);
    return NULL;
}

struct error *shared_path_check(const char *path)
{
    AUTO_CLOSE int fd = -1;
    struct error *error = shared_path_open(path, &fd);
    if (error && error->code == ENOENT)
        error_destroy(TAKE(error));
    return error;
}

struct error *shared_path_make_folders(const char *path)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *folder = xstrndup(path, (size_t)(slash - path));
        TRY(shared_path_check(folder));
        if (mkdir(folder, 0777) && errno != EEXIST)
            return error_plain(errno);
    }
    return NULL;
}

int shared_path_reopen(int fd, int flags)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    return open(path, flags | O_CLOEXEC | O_NOCTTY);
}
