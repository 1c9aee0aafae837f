#include "symbol/find/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "format/base/file.h"
#include "format/base/outfile.h"
#include "format/base/path.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "symbol/elf/elf_digests.h"
#include "symbol/find/cache_directory.h"

#define FOLDER "binaries"
#define DEFAULT_CAP_MIB 2048
#define DIGESTS_ATTRIBUTE "user.sprof.digests"

/* A debug file may take one part in so many of the store, so that it displaces few binaries. */
#define DEBUG_FILE_SHARE 8

static uint64_t store_cap(void)
{
    return cache_size_setting("SPROF_STORE_MB", DEFAULT_CAP_MIB);
}

static char *entry_path(const char *directory, const struct file_identity *identity,
                        const char *original_path, enum store_name name)
{
    struct buf path = {0};
    if (identity->build_id.size)
        buf_printf(&path, "%s/%s", directory, build_id_hex(&identity->build_id).text);
    else
        buf_printf(&path, "%s/%" PRIx64 "-%" PRIx64 "-%" PRIx64, directory,
                   hash_text(original_path), identity->size, identity->mtime);
    if (name == STORE_LONG_NAME)
        buf_printf(&path, "-%" PRIx64 "-%" PRIx64, identity->size,
                   hash_bytes(identity->digests.of, sizeof identity->digests.of));
    return buf_take_text(&path);
}

bool store_is_on(void)
{
    return store_cap() != 0;
}

bool store_exists(void)
{
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory != NULL;
}

bool store_holds(const char *path)
{
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory && text_starts_with(path, directory) && path[strlen(directory)] == '/';
}

bool store_touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0 || access(path, F_OK) == 0;
}

char *store_path(const struct file_identity *identity, const char *original_path,
                 enum store_name name)
{
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory ? entry_path(directory, identity, original_path, name) : NULL;
}

char *store_debug_path(const struct build_id *id, const struct digests *digests,
                       enum stored_debug_file kind)
{
    static const char *const suffixes[] = {[STORED_BY_RECORDER] = "debug",
                                           [STORED_BY_REPORT] = "reported",
                                           [STORED_COMMON_FILE] = "dwz"};
    AUTO_FREE char *directory = cache_directory(FOLDER, false);
    return directory ? xasprintf("%s/%s-%" PRIx64 ".%s", directory, build_id_hex(id).text,
                                 hash_bytes(digests->of, sizeof digests->of), suffixes[kind])
                     : NULL;
}

/* A hard link would be free, but would change with a file that is rewritten in place. */
static int copy_contents(int from, int to, const struct file_identity *identity)
{
    if (!identity->archive_offset && ioctl(to, FICLONE, from) == 0)
        return 0;
    const uint64_t end = identity->archive_offset + identity->size;
    for (off_t offset = (off_t)identity->archive_offset; (uint64_t)offset < end;) {
        const ssize_t sent = sendfile(to, from, &offset, end - (uint64_t)offset);
        if (sent <= 0)
            return sent ? errno : ESTALE;
    }
    return 0;
}

static struct error *copy_file(int fd, const struct file_identity *identity, const char *path)
{
    CLEANUP(outfile_close) struct outfile copy;
    TRY(outfile_open(&copy, path, 0600));
    const int code = copy_contents(fd, copy.fd, identity);
    struct stat status;
    if (fstat(fd, &status) || file_mtime(&status) != identity->mtime ||
        (!identity->archive_offset && (uint64_t)status.st_size != identity->size))
        return error_new("it had been rewritten already");
    return code ? error_os(code, "cannot write to the cache") : outfile_commit(&copy, false);
}

/* Where the file system allows it, an entry's digests are taken only once. */
static struct digests digests_of_entry(const struct elf_file *entry)
{
    struct digests digests;
    if (fgetxattr(entry->fd, DIGESTS_ATTRIBUTE, &digests, sizeof digests) == sizeof digests)
        return digests;
    digests = elf_digests(entry);
    fsetxattr(entry->fd, DIGESTS_ATTRIBUTE, &digests, sizeof digests, 0);
    return digests;
}

static bool is_copy_of(const char *path, const struct file_identity *identity)
{
    struct elf_file *entry = NULL;
    error_destroy(elf_file_open(path, &entry));
    const struct digests digests = entry && entry->identity.size == identity->size
                                       ? digests_of_entry(entry)
                                       : (struct digests){0};
    elf_file_destroy(entry);
    return digests_equal(&digests, &identity->digests);
}

struct error *store_add(int fd, const struct file_identity *identity, const char *original_path,
                        uint64_t *allowance)
{
    const uint64_t cap = store_cap();
    if (!cap)
        return NULL;
    AUTO_FREE char *directory = cache_directory(FOLDER, true);
    if (!directory)
        return error_new("there is no cache folder that this user can write; set XDG_CACHE_HOME");
    AUTO_FREE char *long_path = entry_path(directory, identity, original_path, STORE_LONG_NAME);
    AUTO_FREE char *short_path = entry_path(directory, identity, original_path, STORE_SHORT_NAME);
    if (store_touch(long_path) || (is_copy_of(short_path, identity) && store_touch(short_path)))
        return NULL;
    if (identity->size > cap / 2)
        return error_new("it is over half of the store's %s; raise SPROF_STORE_MB",
                         format_size(cap).text);
    if (!cache_make_room(directory, cap, identity->size, allowance))
        return error_new("the cache's disk is nearly full");
    TRY(copy_file(fd, identity, long_path));
    /* Recordings without digests, such as perf's, can find it only by the short name. */
    if (rename_new(AT_FDCWD, long_path, AT_FDCWD, short_path) && errno != EEXIST &&
        link(long_path, short_path) == 0)
        unlink(long_path);
    return NULL;
}

void store_add_debug_file(const struct elf_file *file, const char *path, uint64_t *allowance)
{
    const uint64_t cap = store_cap();
    AUTO_FREE char *directory = path_directory(path);
    if (file->identity.size <= cap / DEBUG_FILE_SHARE &&
        cache_make_room(directory, cap, file->identity.size, allowance))
        error_destroy(copy_file(file->fd, &file->identity, path));
}
