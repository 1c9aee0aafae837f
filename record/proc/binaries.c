#include "record/proc/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/strtab.h"
#include "format/base/text.h"
#include "format/perf/ring_record.h"
#include "record/proc/memory_map.h"
#include "record/proc/procfs.h"
#include "symbol/find/locate.h"
#include "symbol/module/address_spaces.h"

struct binaries {
    pthread_mutex_t lock;
    struct strtab paths, earlier_paths; /* since the last sweep, and before it */
    struct file_versions versions;
    struct idmap by_build_id;  /* the latest version, by a hash of the ID or inode, and the path */
    struct idmap not_binaries; /* deleted files that were sought in vain, as a JIT's, by inode */
    bool has_other_roots;      /* some target has another file at a path than sprof has */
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
    file_versions_deinit(&binaries->versions);
    idmap_deinit(&binaries->by_build_id);
    idmap_deinit(&binaries->not_binaries);
    strtab_deinit(&binaries->paths);
    strtab_deinit(&binaries->earlier_paths);
    pthread_mutex_destroy(&binaries->lock);
    free(binaries);
}

struct elf_file *binaries_open(struct binaries *binaries, const struct file_identity *identity)
{
    pthread_mutex_lock(&binaries->lock);
    const int held = file_versions_peek(&binaries->versions, identity);
    AUTO_CLOSE int fd = held < 0 ? -1 : fcntl(held, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&binaries->lock);
    return elf_file_reopen(fd, identity->archive_offset);
}

struct elf_file *binaries_open_mapped(struct binaries *binaries, uint32_t tid,
                                      const struct map_event *map)
{
    struct elf_file *file = binaries_open(binaries, &map->identity);
    if (file)
        return file;
    AUTO_FREE char *root = xasprintf("/proc/%u/root", tid);
    AUTO_FREE char *program = xasprintf("/proc/%u/exe", tid);
    AUTO_VEC text_vec paths = {0};
    VEC_PUSH(&paths, map->path);
    VEC_PUSH(&paths, program);
    error_destroy(locate_binary(&(struct search){.sysroot = root}, &paths, &map->identity, &file));
    return file;
}

struct binary_layout binaries_layout(struct binaries *binaries,
                                     const struct file_identity *identity)
{
    pthread_mutex_lock(&binaries->lock);
    const struct binary_layout *layout =
        idmap_get_pointer(&binaries->versions.layouts, file_identity_hash(identity));
    pthread_mutex_unlock(&binaries->lock);
    return layout ? *layout : (struct binary_layout){0};
}

bool binaries_know(struct binaries *binaries, uint64_t identity_hash)
{
    pthread_mutex_lock(&binaries->lock);
    const bool is_known = idmap_get(&binaries->versions.layouts, identity_hash);
    pthread_mutex_unlock(&binaries->lock);
    return is_known;
}

int binaries_take_file(struct binaries *binaries, const struct file_identity *identity)
{
    pthread_mutex_lock(&binaries->lock);
    const int fd = file_versions_take(&binaries->versions, identity);
    pthread_mutex_unlock(&binaries->lock);
    return fd;
}

/* NULL for version 0. Valid until the next file is looked at. */
static const struct binary *binary_at(const struct binaries *binaries, uint32_t version)
{
    return version ? &binaries->versions.by_version.items[version] : NULL;
}

/*
 * Without a build ID, the inode tells whether a path still leads to the mapped file. But on
 * overlayfs and its like, stat may show another inode than the kernel reported. There the file is
 * taken if nothing about it has changed since it was mapped.
 */
static bool unchanged_since(const struct stat *status, uint64_t time)
{
    return file_change_time(status) < clock_read(CLOCK_REALTIME) - excess(clock_now(), time);
}

/* How a path is known to lead to a mapped file. */
enum route {
    ROUTE_NAME,       /* it leads to whatever has the file's name now, where the target looks */
    ROUTE_OWN_NAME,   /* the same where sprof or another process looks */
    ROUTE_PROCESS,    /* it leads to what the process has there now */
    ROUTE_LAST_RESORT /* by name, and the build ID is all that there is to go by */
};

/* An inode that has changed since it was mapped may have been rewritten, or be another file's. */
static bool inode_is_as_mapped(const struct event *mapping, const struct stat *status)
{
    const bool has_other_clock = file_change_time(status) > clock_read(CLOCK_REALTIME);
    if (has_other_clock || unchanged_since(status, mapping->time))
        return true;
    AUTO_FREE char *link = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid,
                                     mapping->map.start, mapping->map.end);
    struct stat still_mapped;
    return lstat(link, &still_mapped) == 0;
}

static bool leads_to_mapped_file(const struct event *mapping, const struct stat *status,
                                 enum route route)
{
    if (!mapping->map.identity.build_id.size)
        return status->st_ino == mapping->map.inode
                   ? route == ROUTE_PROCESS || inode_is_as_mapped(mapping, status)
                   : route == ROUTE_NAME && unchanged_since(status, mapping->time);
    /* The kernel gives the build ID in place of the inode, and a rebuild may have kept it. */
    return route >= ROUTE_PROCESS || unchanged_since(status, mapping->time);
}

/* Frees the path. Returns a version, or 0. */
static uint32_t try_path(struct binaries *binaries, const struct event *mapping, char *path,
                         enum route route)
{
    AUTO_FREE char *owned = path;
    const struct build_id *expected = &mapping->map.identity.build_id;
    struct stat status;
    if (stat(owned, &status) || !S_ISREG(status.st_mode) ||
        !leads_to_mapped_file(mapping, &status, route))
        return 0;
    const uint32_t version = file_versions_examine(&binaries->versions, owned, &status);
    if (!version || (expected->size &&
                     !build_id_equal(expected, &binary_at(binaries, version)->identity.build_id)))
        return 0;
    return file_versions_look_inside(&binaries->versions, version, owned, &status, &mapping->map);
}

static uint32_t find_by_name(struct binaries *binaries, const struct event *mapping,
                             bool is_last_resort)
{
    const char *path = mapping->map.path;
    const uint32_t version =
        try_path(binaries, mapping, xasprintf("/proc/%u/root%s", mapping->tid, path),
                 is_last_resort ? ROUTE_LAST_RESORT : ROUTE_NAME);
    if (version)
        return version;
    /* The target may have ended, or have called chroot: the path is then relative to our root. */
    const enum route route = is_last_resort ? ROUTE_LAST_RESORT : ROUTE_OWN_NAME;
    const uint32_t own = try_path(binaries, mapping, xstrdup(path), route);
    const uint32_t relative = mapping->map.relative;
    return own || !relative
               ? own
               : try_path(binaries, mapping, xasprintf("/proc/%u/root%s", relative, path), route);
}

/* Several nameless files may share a name and a build ID, so only the inode will do. */
static uint32_t find_among_descriptors(struct binaries *binaries, const struct event *mapping,
                                       const struct memory_area *area)
{
    AUTO_VEC u32_vec fds = {0};
    procfs_descriptors(mapping->tid, &fds);
    VEC_FOR (fd, &fds) {
        AUTO_FREE char *path = xasprintf("/proc/%u/fd/%u", mapping->tid, *fd);
        AUTO_FREE char *name = procfs_link(path);
        struct stat status;
        if (name && strcmp(name, area->name) == 0 && stat(path, &status) == 0 &&
            status.st_ino == area->inode)
            return try_path(binaries, mapping, TAKE(path), ROUTE_PROCESS);
    }
    return 0;
}

/*
 * A deleted file can still be reached through the process that maps it. With privileges any such
 * file can. Without them, the program itself can, and a library that the process holds open.
 */
static uint32_t find_through_process(struct binaries *binaries, const struct event *mapping)
{
    const struct map_event *map = &mapping->map;
    uint32_t version = try_path(
        binaries, mapping,
        xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->tid, map->start, map->end),
        ROUTE_PROCESS);
    AUTO_FREE char *program = version ? NULL : xasprintf("/proc/%u/exe", mapping->tid);
    struct stat status;
    if (version || stat(program, &status))
        return version;
    CLEANUP(memory_map_deinit) struct memory_map areas = {0};
    struct memory_area area = {.inode = map->inode, .name = map->path};
    /* The kernel gave the build ID in place of the inode, and a library may have its program's. */
    if (map->identity.build_id.size) {
        memory_map_read(mapping->tid, &areas);
        const size_t number = VEC_COUNT_UP_TO(&areas.areas, start, map->start);
        if (number && map->start < areas.areas.items[number - 1].end)
            area = areas.areas.items[number - 1];
    }
    AUTO_FREE char *program_name = procfs_link(program);
    /* On overlayfs the inodes may differ, but there names are unique. */
    if (status.st_ino == area.inode || (program_name && strcmp(program_name, area.name) == 0 &&
                                        !text_starts_with(area.name, MEMFD_PREFIX)))
        version = try_path(binaries, mapping, TAKE(program), ROUTE_PROCESS);
    const bool may_be_binary =
        map->identity.build_id.size || !idmap_get(&binaries->not_binaries, area.inode);
    if (version || !may_be_binary || !text_ends_with(area.name, DELETED_SUFFIX))
        return version;
    version = find_among_descriptors(binaries, mapping, &area);
    if (!version || !binary_at(binaries, version)->is_elf)
        idmap_put(&binaries->not_binaries, area.inode, true);
    return version;
}

static uint64_t key_of(const struct map_event *map)
{
    const struct build_id *id = &map->identity.build_id;
    const uint64_t inode[] = {map->inode, map->generation};
    return (id->size ? hash_bytes(id->bytes, id->size) : hash_bytes(inode, sizeof inode)) ^
           hash_text(map->path);
}

static bool is_at_own_path(struct binaries *binaries, uint32_t version, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && file_version_of(&binaries->versions, &status) == version;
}

/* A way through /proc is dear, and a build maps the same few files in process after process. */
static uint32_t find_unchanged(struct binaries *binaries, const struct map_event *map)
{
    const uint32_t last = !map->identity.build_id.size || !binaries->has_other_roots
                              ? (uint32_t)idmap_get(&binaries->by_build_id, key_of(map))
                              : 0;
    const struct binary *binary = binary_at(binaries, last);
    return binary && binary_is_at_hand(binary) && binary_has_code_in(binary, map) &&
                   is_at_own_path(binaries, last, map->path)
               ? last
               : 0;
}

/* The process has ended, and the file has gone or changed. It was most likely the last one seen. */
static uint32_t find_by_build_id(struct binaries *binaries, const struct event *mapping)
{
    const uint32_t last = (uint32_t)idmap_get(&binaries->by_build_id, key_of(&mapping->map));
    return last && binary_is_at_hand(binary_at(binaries, last))
               ? last
               : find_by_name(binaries, mapping, true);
}

/* The same without a build ID. If the inode is still there, it has changed: nothing is known. */
static uint32_t find_by_inode(struct binaries *binaries, const struct map_event *map)
{
    const uint32_t last = (uint32_t)idmap_get(&binaries->by_build_id, key_of(map));
    struct stat status;
    return last && binary_is_at_hand(binary_at(binaries, last)) &&
                   (stat(map->path, &status) || status.st_ino != map->inode)
               ? last
               : 0;
}

static void set_path(struct binaries *binaries, struct map_event *map, size_t length,
                     const char *member_name)
{
    AUTO_FREE char *path =
        member_name ? xasprintf("%.*s" ARCHIVE_SEPARATOR "%s", (int)length, map->path, member_name)
                    : NULL;
    map->path = path ? strtab_keep(&binaries->paths, path)
                     : strtab_text(&binaries->paths,
                                   strtab_intern_bytes(&binaries->paths, map->path, length));
}

void binaries_identify(struct binaries *binaries, struct event *mapping)
{
    struct map_event *map = &mapping->map;
    if (!mapped_path_is_file(map->path)) {
        map->path = strcmp(map->path, VDSO_PATH) == 0 ? VDSO_PATH : "";
        map->may_be_moved_code = !map->path[0] && map->start < INT64_MAX; /* not [vsyscall] */
        return;
    }
    pthread_mutex_lock(&binaries->lock);
    size_t length = strlen(map->path);
    uint32_t version = find_unchanged(binaries, map);
    if (!version && (version = find_by_name(binaries, mapping, false)) &&
        map->identity.build_id.size && !binaries->has_other_roots)
        binaries->has_other_roots = !is_at_own_path(binaries, version, map->path);
    const bool is_deleted = !version && text_ends_with(map->path, DELETED_SUFFIX);
    length -= is_deleted ? strlen(DELETED_SUFFIX) : 0;
    if (!version)
        version = find_through_process(binaries, mapping);
    if (!version)
        version = map->identity.build_id.size ? find_by_build_id(binaries, mapping)
                                              : find_by_inode(binaries, map);
    const struct binary *binary = binary_at(binaries, version);
    if (binary && binary->is_elf && !binary->member_name && !is_deleted)
        idmap_put(&binaries->by_build_id, key_of(map), version);
    if (binary) {
        map->identity = binary->identity;
        map->file_offset -= binary->identity.archive_offset;
    }
    map->may_be_moved_code = binary ? !binary->is_elf || binary->is_fragment : is_deleted;
    /* JITs that may not have writable code map a nameless file twice. */
    const bool is_elf = binary ? binary->is_elf : map->identity.build_id.size != 0;
    if (text_starts_with(map->path, MEMFD_PREFIX) && !is_elf)
        length = 0;
    set_path(binaries, map, length, binary ? binary->member_name : NULL);
    pthread_mutex_unlock(&binaries->lock);
}

size_t binaries_size(struct binaries *binaries)
{
    pthread_mutex_lock(&binaries->lock);
    const size_t size = binaries->versions.by_version.count + binaries->versions.members.count +
                        strtab_count(&binaries->paths) + binaries->not_binaries.count;
    pthread_mutex_unlock(&binaries->lock);
    return size;
}

void binaries_sweep(struct binaries *binaries, const struct address_spaces *spaces)
{
    CLEANUP(idmap_deinit) struct idmap mapped = {0};
    AUTO_FREE bool *is_used = address_spaces_used_modules(spaces);
    VEC_FOR (module, &spaces->modules.modules)
        if (is_used[(*module)->index])
            idmap_put(&mapped, file_identity_hash(&(*module)->identity), true);
    pthread_mutex_lock(&binaries->lock);
    AUTO_FREE uint32_t *new_numbers = file_versions_sweep(&binaries->versions, &mapped);
    /* One file may be linked at ever new paths, so one of them must do. */
    struct idmap old = binaries->by_build_id;
    binaries->by_build_id = (struct idmap){0};
    IDMAP_FOR (entry, &old) {
        if (new_numbers[entry->number])
            idmap_put(&binaries->by_build_id, entry->key, new_numbers[entry->number]);
        new_numbers[entry->number] = 0;
    }
    idmap_deinit(&old);
    idmap_deinit(&binaries->not_binaries);
    strtab_deinit(&binaries->earlier_paths);
    binaries->earlier_paths = binaries->paths;
    binaries->paths = (struct strtab){0};
    pthread_mutex_unlock(&binaries->lock);
}
