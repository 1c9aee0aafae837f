#include "symbol/cache_directory.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/text.h"

static bool belongs_to_another(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid != geteuid();
}

static char *base_directory(void)
{
    const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen && chosen[0] == '/')
        return xstrdup(chosen);
    if (home && home[0] == '/' && !belongs_to_another(home)) /* sudo may keep the caller's */
        return xasprintf("%s/.cache", home);
    struct passwd entry, *found = NULL;
    char storage[4096];
    getpwuid_r(geteuid(), &entry, storage, sizeof storage, &found);
    return found ? xasprintf("%s/.cache", found->pw_dir) : NULL;
}

static bool is_private(const char *path, bool create)
{
    struct stat status;
    if (create)
        mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

char *cache_directory(const char *name, bool create)
{
    AUTO_FREE char *base = base_directory();
    if (!base)
        return NULL;
    if (create)
        mkdir(base, 0700);
    AUTO_FREE char *own = xasprintf("%s/sprof", base);
    AUTO_FREE char *path = xasprintf("%s/%s", own, name);
    return is_private(own, create) && is_private(path, create) ? TAKE(path) : NULL;
}
