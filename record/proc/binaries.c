#include "record/proc/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "format/perf/ring_record.h"
#include "symbol/elf/elf_file.h"
#include "symbol/module/module.h"

#define DELETED_SUFFIX " (deleted)"

/* Files are held open until a sample touches them. Beyond this many, the oldest are let go. */
#define MAX_OPEN_FILES 512

struct binary {
    struct file_identity identity;
    bool is_elf;
    bool is_open, was_taken;
    int fd;
};

struct binaries {
    pthread_mutex_t lock;
    struct strtab paths;
    struct strtab versions; /* of files: device, inode, size and time */
    VEC(struct binary) by_version;
    struct idmap by_build_id; /* versions, by a hash of the ID and the path */
    u32_vec open_versions;    /* the oldest first */
};

struct binaries *binaries_create(void)
{
    struct binaries *binaries = NEW(struct binaries);
    pthread_mutex_init(&binaries->lock, NULL);
    return binaries;
}

void binaries_destroy(struct binaries *binaries)
{
    if (!binaries)
        return;
    VEC_FOR (version, &binaries->open_versions)
        fd_close(&binaries->by_version.items[*version].fd);
    VEC_FREE(&binaries->open_versions);
    idmap_deinit(&binaries->by_build_id);
    strtab_deinit(&binaries->paths);
    strtab_deinit(&binaries->versions);
    VEC_FREE(&binaries->by_version);
    pthread_mutex_destroy(&binaries->lock);
    free(binaries);
}

static void hold_open(struct binaries *binaries, uint32_t version, int fd)
{
    if (binaries->open_versions.count == MAX_OPEN_FILES) {
        struct binary *oldest = &binaries->by_version.items[binaries->open_versions.items[0]];
        fd_close(&oldest->fd);
        oldest->is_open = false;
        VEC_SPLICE(&binaries->open_versions, 0, 1, 0);
    }
    binaries->by_version.items[version].fd = fd;
    binaries->by_version.items[version].is_open = true;
    VEC_PUSH(&binaries->open_versions, version);
}

static struct binary *find_open(struct binaries *binaries, const struct file_identity *identity,
                                size_t *index)
{
    for (*index = 0; *index < binaries->open_versions.count; ++*index) {
        struct binary *binary = &binaries->by_version.items[binaries->open_versions.items[*index]];
        if (binary->identity.size == identity->size && binary->identity.mtime == identity->mtime &&
            build_id_equal(&binary->identity.build_id, &identity->build_id))
            return binary;
    }
    return NULL;
}

int binaries_copy_file(struct binaries *binaries, const struct file_identity *identity)
{
    size_t index;
    pthread_mutex_lock(&binaries->lock);
    const struct binary *binary = find_open(binaries, identity, &index);
    const int fd = binary ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1;
    pthread_mutex_unlock(&binaries->lock);
    return fd;
}

int binaries_take_file(struct binaries *binaries, const struct file_identity *identity)
{
    int fd = -1;
    size_t index;
    pthread_mutex_lock(&binaries->lock);
    struct binary *binary = find_open(binaries, identity, &index);
    if (binary) {
        fd = fd_take(&binary->fd);
        binary->was_taken = true;
        VEC_SPLICE(&binaries->open_versions, index, 1, 0);
    }
    pthread_mutex_unlock(&binaries->lock);
    return fd;
}

/* Reads each version of a file once. NULL if it cannot be opened. */
static struct binary *examine(struct binaries *binaries, const char *path,
                              const struct stat *status)
{
    const uint64_t version[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                                file_mtime(status)};
    const uint32_t id = strtab_intern_bytes(&binaries->versions, version, sizeof version);
    VEC_EXTEND_TO(&binaries->by_version, id + 1);
    struct binary *binary = &binaries->by_version.items[id];
    if (binary->identity.size && (!binary->is_elf || binary->is_open || binary->was_taken))
        return binary;

    struct elf_file *file = NULL;
    struct error *error = elf_file_open(path, &file);
    const bool opened = !error || error->code == ENOEXEC;
    if (opened)
        *binary = (struct binary){.identity = {.size = version[2], .mtime = version[3]},
                                  .is_elf = !error};
    if (file) {
        binary->identity = file->identity;
        hold_open(binaries, id, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    }
    error_destroy(error);
    elf_file_destroy(file);
    return opened ? binary : NULL;
}

/*
 * Without a build ID, the inode tells whether a path still leads to the mapped file. But on
 * overlayfs and its like, stat may show another inode than the kernel reported. There the file is
 * taken if nothing about it has changed since it was mapped.
 */
static bool unchanged_since(const struct stat *status, uint64_t time)
{
    const uint64_t unix_time = clock_read(CLOCK_REALTIME) - excess(clock_now(), time);
    return (uint64_t)status->st_ctim.tv_sec * SECOND + (uint64_t)status->st_ctim.tv_nsec <
           unix_time;
}

/* Frees the path. `by_name` says that it leads to whatever now has the mapped file's name. */
static struct binary *try_path(struct binaries *binaries, const struct event *mapping, char *path,
                               bool by_name)
{
    AUTO_FREE char *owned = path;
    const struct map_event *map = &mapping->map;
    const struct build_id *expected = &map->identity.build_id;
    struct stat status;
    if (stat(owned, &status) || !S_ISREG(status.st_mode))
        return NULL;
    if (!expected->size && status.st_ino != map->inode &&
        !(by_name && unchanged_since(&status, mapping->time)))
        return NULL;
    struct binary *binary = examine(binaries, owned, &status);
    return binary && (!expected->size || build_id_equal(expected, &binary->identity.build_id))
               ? binary
               : NULL;
}

static struct binary *find_by_name(struct binaries *binaries, const struct event *mapping)
{
    const char *path = mapping->map.path;
    AUTO_FREE char *root = xasprintf("/proc/%u/root/", mapping->tid);
    struct stat status;
    if (stat(root, &status) == 0) {
        struct binary *binary =
            try_path(binaries, mapping, xasprintf("%s%s", root, path + 1), true);
        /* When the target has called chroot, the path may be relative to our own root. */
        return binary ? binary : try_path(binaries, mapping, xstrdup(path), false);
    }
    return try_path(binaries, mapping, xstrdup(path), false);
}

/*
 * A deleted file can still be reached through the process that maps it. With privileges any such
 * file can, and without them only the program itself.
 */
static struct binary *find_through_process(struct binaries *binaries, const struct event *mapping)
{
    struct binary *binary = try_path(binaries, mapping,
                                     xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
                                               mapping->tid, mapping->map.start, mapping->map.end),
                                     false);
    return binary ? binary
                  : try_path(binaries, mapping, xasprintf("/proc/%u/exe", mapping->tid), false);
}

static uint64_t key_of(const struct map_event *map)
{
    const struct build_id *id = &map->identity.build_id;
    return hash_bytes(id->bytes, id->size) ^ hash_text(map->path);
}

/* Where the kernel gives the build ID, a file that has been seen need not be looked for again. */
static const struct binary *find_known(const struct binaries *binaries, const struct map_event *map)
{
    const size_t version =
        map->identity.build_id.size ? idmap_get(&binaries->by_build_id, key_of(map)) : 0;
    const struct binary *binary = version ? &binaries->by_version.items[version] : NULL;
    return binary && (binary->is_open || binary->was_taken) ? binary : NULL;
}

void binaries_identify(struct binaries *binaries, struct event *mapping)
{
    struct map_event *map = &mapping->map;
    if (!mapped_path_is_file(map->path)) {
        map->path = strcmp(map->path, VDSO_PATH) == 0 ? VDSO_PATH : "";
        return;
    }
    pthread_mutex_lock(&binaries->lock);
    size_t length = strlen(map->path);
    const struct binary *binary = find_known(binaries, map);
    if (!binary && (binary = find_by_name(binaries, mapping)) && map->identity.build_id.size)
        idmap_put(&binaries->by_build_id, key_of(map),
                  (size_t)(binary - binaries->by_version.items));
    if (!binary) {
        length -= text_ends_with(map->path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
        binary = find_through_process(binaries, mapping);
    }
    if (binary)
        map->identity = binary->identity;
    /* JITs that may not have writable code map a nameless file twice. */
    const bool is_elf = binary ? binary->is_elf : map->identity.build_id.size != 0;
    if (text_starts_with(map->path, "/memfd:") && !is_elf)
        length = 0;
    map->path =
        strtab_text(&binaries->paths, strtab_intern_bytes(&binaries->paths, map->path, length));
    pthread_mutex_unlock(&binaries->lock);
}
