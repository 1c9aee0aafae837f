#include "symbol/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/outfile.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "symbol/cache_directory.h"

#define FOLDER "binaries"
#define DEFAULT_CAP_MIB 2048

/* Neither the recording nor the target is to find the disk full because of the store. */
#define SPARE_DISK_SPACE (128 * MIB)

static uint64_t store_cap(void)
{
    const char *text = getenv("SPROF_STORE_MB");
    char *end;
    const uint64_t chosen = text ? strtoull(text, &end, 10) : 0;
    return (text && end != text && !*end && chosen < UINT32_MAX ? chosen : DEFAULT_CAP_MIB) * MIB;
}

static char *entry_path(const char *directory, const struct file_identity *identity,
                        const char *original_path)
{
    if (identity->build_id.size)
        return xasprintf("%s/%s", directory, build_id_hex(&identity->build_id).text);
    return xasprintf("%s/%" PRIx64 "-%" PRIx64 "-%" PRIx64, directory,
                     hash_bytes(original_path, strlen(original_path)), identity->size,
                     identity->mtime);
}

char *store_path(const struct file_identity *identity, const char *original_path)
{
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory ? entry_path(directory, identity, original_path) : NULL;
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
        VEC_PUSH(&entries, {file_mtime(&status), (uint64_t)status.st_size,
                            strtab_keep(&names, found->d_name)});
        total += (uint64_t)status.st_size;
    }
    VEC_SORT_BY(&entries, last_use);
    for (size_t i = 0; i < entries.count && total > limit; i++) {
        unlinkat(dirfd(listing), entries.items[i].name, 0);
        total -= entries.items[i].size;
    }
    closedir(listing);
}

/* A hard link would be free, but would change with a file that is rewritten in place. */
static int copy_contents(int from, int to, uint64_t size)
{
    if (ioctl(to, FICLONE, from) == 0)
        return 0;
    for (off_t offset = 0; (uint64_t)offset < size;) {
        const ssize_t sent = sendfile(to, from, &offset, size - (uint64_t)offset);
        if (sent <= 0)
            return sent ? errno : ESTALE;
    }
    return 0;
}

static struct error *copy_file(int fd, const struct file_identity *identity, const char *path)
{
    CLEANUP(outfile_close) struct outfile copy;
    TRY(outfile_open(&copy, path, 0600));
    const int code = copy_contents(fd, copy.fd, identity->size);
    struct stat status;
    if (fstat(fd, &status) || (uint64_t)status.st_size != identity->size ||
        file_mtime(&status) != identity->mtime)
        return error_new("it had been rewritten already");
    return code ? error_os(code, "cannot write to the cache") : outfile_commit(&copy, false);
}

struct error *store_add(int fd, const struct file_identity *identity, const char *original_path)
{
    const uint64_t cap = store_cap();
    if (!cap)
        return NULL;
    AUTO_FREE char *directory = cache_directory(FOLDER, true);
    if (!directory)
        return error_new("there is no cache folder that this user can write; set XDG_CACHE_HOME");
    AUTO_FREE char *path = entry_path(directory, identity, original_path);
    /* Stripping keeps the build ID, and the larger file is the better one. */
    struct stat status;
    if (stat(path, &status) == 0 && (uint64_t)status.st_size >= identity->size) {
        utimensat(AT_FDCWD, path, NULL, 0);
        return NULL;
    }
    if (identity->size > cap / 2)
        return error_new("it is over half of the store's %s; raise SPROF_STORE_MB",
                         format_size(cap).text);
    evict_down_to(directory, cap - identity->size);
    struct statvfs disk;
    if (statvfs(directory, &disk) == 0 &&
        (uint64_t)disk.f_bavail * disk.f_frsize < identity->size + SPARE_DISK_SPACE)
        return error_new("the cache's disk is nearly full");
    return copy_file(fd, identity, path);
}
