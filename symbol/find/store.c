#include "symbol/find/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/outfile.h"
#include "format/base/strtab.h"
#include "format/base/units.h"
#include "symbol/find/cache_directory.h"

#define FOLDER "binaries"
#define DEFAULT_CAP_MIB 2048

static char *entry_path(const char *directory, const struct file_identity *identity,
                        const char *original_path)
{
    if (identity->build_id.size)
        return xasprintf("%s/%s", directory, build_id_hex(&identity->build_id).text);
    return xasprintf("%s/%" PRIx64 "-%" PRIx64 "-%" PRIx64, directory, hash_text(original_path),
                     identity->size, identity->mtime);
}

bool store_exists(void)
{
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory != NULL;
}

char *store_path(const struct file_identity *identity, const char *original_path)
{
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory ? entry_path(directory, identity, original_path) : NULL;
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

struct error *store_add(int fd, const struct file_identity *identity, const char *original_path,
                        uint64_t *allowance)
{
    const uint64_t cap = cache_size_setting("SPROF_STORE_MB", DEFAULT_CAP_MIB);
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
    if (!cache_make_room(directory, cap, identity->size, allowance))
        return error_new("the cache's disk is nearly full");
    return copy_file(fd, identity, path);
}
