#include "symbol/find/cache_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/shared_path.h"
#include "format/base/strtab.h"

/* Neither a recording nor a target is to find the disk full because of the cache. */
#define SPARE_DISK_SPACE (128 * MIB)

/* What even a tiny file counts as, so that a folder stays quick to list. */
#define LEAST_CHARGE (64 * KIB)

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
    struct error *planted = base && create ? shared_path_check(base) : NULL;
    if (!base || planted) {
        error_destroy(planted);
        return NULL;
    }
    if (create)
        mkdir(base, 0700);
    AUTO_FREE char *own = xasprintf("%s/sprof", base);
    AUTO_FREE char *path = xasprintf("%s/%s", own, name);
    return is_private(own, create) && is_private(path, create) ? TAKE(path) : NULL;
}

uint64_t cache_size_setting(const char *variable, uint64_t default_mib)
{
    const char *text = getenv(variable);
    char *end;
    const uint64_t chosen = text ? strtoull(text, &end, 10) : 0;
    return (text && end != text && !*end && chosen < UINT32_MAX ? chosen : default_mib) * MIB;
}

static void evict_down_to(const char *directory, uint64_t limit)
{
    struct entry {
        uint64_t last_use, size;
        const char *name;
    };
    DIR *listing = opendir(directory);
    if (!listing)
        return;
    CLEANUP(strtab_deinit) struct strtab names = {0};
    AUTO_VEC VEC(struct entry) entries = {0};
    uint64_t total = 0;
    for (const struct dirent *found; (found = readdir(listing));) {
        struct stat status;
        if (fstatat(dirfd(listing), found->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode))
            continue;
        const uint64_t size = MAX((uint64_t)status.st_size, LEAST_CHARGE);
        VEC_PUSH(&entries, {file_mtime(&status), size, strtab_keep(&names, found->d_name)});
        total += size;
    }
    VEC_SORT_BY(&entries, last_use);
    for (size_t i = 0; i < entries.count && total > limit; i++) {
        unlinkat(dirfd(listing), entries.items[i].name, 0);
        total -= entries.items[i].size;
    }
    closedir(listing);
}

bool cache_make_room(const char *directory, uint64_t cap, uint64_t size, uint64_t *allowance)
{
    size = MAX(size, LEAST_CHARGE);
    if (size <= *allowance) {
        *allowance -= size;
        return true;
    }
    const uint64_t extra = MIN(cap / 16, SPARE_DISK_SPACE / 2);
    evict_down_to(directory, excess(cap, size + extra));
    struct statvfs disk;
    const bool fits = statvfs(directory, &disk) ||
                      (uint64_t)disk.f_bavail * disk.f_frsize >= size + SPARE_DISK_SPACE;
    *allowance = fits ? extra : 0;
    return fits;
}
