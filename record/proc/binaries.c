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
#include "record/proc/archive.h"
#include "record/proc/memory_map.h"
#include "record/proc/procfs.h"
#include "symbol/elf/elf_digests.h"
#include "symbol/find/locate.h"
#include "symbol/module/module.h"

#define DELETED_SUFFIX " (deleted)"
#define MEMFD "/memfd:"

/* Files are held open until a sample touches them. Beyond this many, the oldest are let go. */
#define MAX_OPEN_FILES 512

/* One version of a file, or of a binary inside one. */
struct binary {
    struct file_identity identity;
    const char *member_name;       /* in an archive */
    uint64_t code_start, code_end; /* file offsets */
    bool is_elf;
    bool is_fragment; /* it begins as an ELF file, but the sections that it tells of are missing */
    bool is_open, was_taken;
    int fd;
};

struct binaries {
    pthread_mutex_t lock;
    struct strtab paths;
    struct strtab versions; /* device, inode, size, times and offset in an archive */
    VEC(struct binary) by_version;
    struct idmap by_build_id; /* the latest version, by a hash of the ID and the path */
    struct idmap members;     /* versions, by a hash of an archive's and an offset that is mapped */
    struct idmap layouts;     /* by a hash of the identity */
    struct idmap not_binaries; /* deleted files that were sought in vain, as a JIT's, by inode */
    struct arena storage;
    bool has_other_roots;  /* some target has another file at a path than sprof has */
    u32_vec open_versions; /* the oldest first */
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
    idmap_deinit(&binaries->members);
    idmap_deinit(&binaries->layouts);
    idmap_deinit(&binaries->not_binaries);
    arena_deinit(&binaries->storage);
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
            file_identity_hash(&binary->identity) == file_identity_hash(identity))
            return binary;
    }
    return NULL;
}

struct elf_file *binaries_open(struct binaries *binaries, const struct file_identity *identity)
{
    size_t index;
    pthread_mutex_lock(&binaries->lock);
    const struct binary *binary = find_open(binaries, identity, &index);
    AUTO_CLOSE int fd = binary ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1;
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
        idmap_get_pointer(&binaries->layouts, file_identity_hash(identity));
    pthread_mutex_unlock(&binaries->lock);
    return layout ? *layout : (struct binary_layout){0};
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

static uint64_t change_time(const struct stat *status)
{
    return (uint64_t)status->st_ctim.tv_sec * SECOND + (uint64_t)status->st_ctim.tv_nsec;
}

static uint32_t version_of(struct binaries *binaries, const struct stat *status,
                           uint64_t archive_offset)
{
    const uint64_t key[] = {status->st_dev,     status->st_ino,      (uint64_t)status->st_size,
                            file_mtime(status), change_time(status), archive_offset};
    const uint32_t version = strtab_intern_bytes(&binaries->versions, key, sizeof key);
    VEC_EXTEND_TO(&binaries->by_version, version + 1);
    return version;
}

static bool is_at_hand(const struct binary *binary)
{
    return binary->identity.size && (!binary->is_elf || binary->is_open || binary->was_taken);
}

static bool is_fragment(const struct elf_file *file)
{
    VEC_FOR (section, &file->sections)
        if (section->name[0])
            return false;
    return file->header.e_shoff != 0;
}

static void describe(struct binaries *binaries, uint32_t version, const struct elf_file *file)
{
    struct binary *binary = &binaries->by_version.items[version];
    *binary = (struct binary){.identity = file->identity,
                              .code_start = UINT64_MAX,
                              .is_elf = true,
                              .is_fragment = is_fragment(file)};
    binary->identity.digests = elf_digests(file);
    struct binary_layout layout = {.entry_point = file->header.e_entry};
    VEC_FOR (segment, &file->segments) {
        const bool is_code = elf_segment_is_code(segment);
        if (segment->p_type == PT_LOAD && layout.count < MAX_LAYOUT_SEGMENTS)
            layout.segments[layout.count++] = (struct binary_segment){
                segment->p_offset, segment->p_vaddr, segment->p_filesz, is_code};
        if (is_code) {
            binary->code_start = MIN(binary->code_start, segment->p_offset);
            binary->code_end = MAX(binary->code_end, segment->p_offset + segment->p_filesz);
        }
    }
    const uint64_t key = file_identity_hash(&binary->identity);
    if (!idmap_get(&binaries->layouts, key))
        idmap_put_pointer(&binaries->layouts, key,
                          arena_copy(&binaries->storage, &layout, sizeof layout));
    hold_open(binaries, version, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
}

/* Reads each version of a file once. Returns the version, or 0 if it cannot be opened. */
static uint32_t examine(struct binaries *binaries, const char *path, const struct stat *status)
{
    const uint32_t version = version_of(binaries, status, 0);
    if (is_at_hand(&binaries->by_version.items[version]))
        return version;
    struct elf_file *file = NULL;
    struct error *error = elf_file_open(path, &file);
    const bool opened = !error || error->code == ENOEXEC;
    if (file)
        describe(binaries, version, file);
    else if (opened)
        binaries->by_version.items[version] = (struct binary){
            .identity = {.size = (uint64_t)status->st_size, .mtime = file_mtime(status)}};
    error_destroy(error);
    elf_file_destroy(file);
    return opened ? version : 0;
}

static bool shows_own_code(const struct binary *binary, const struct map_event *map)
{
    return map->file_offset < binary->code_end &&
           map->file_offset + (map->end - map->start) > binary->code_start;
}

/* The version of the binary inside the file that is mapped, or else that of the file. */
static uint32_t look_inside(struct binaries *binaries, uint32_t version, const char *path,
                            const struct stat *status, const struct map_event *map)
{
    const struct binary *outer = &binaries->by_version.items[version];
    /* A JIT maps thousands of pieces of its nameless file. */
    if (shows_own_code(outer, map) || !map->file_offset ||
        (!outer->is_elf && text_starts_with(map->path, MEMFD)))
        return version;
    const uint64_t place[] = {version, map->file_offset};
    const uint64_t key = hash_bytes(place, sizeof place);
    const uint32_t known = (uint32_t)idmap_get(&binaries->members, key);
    if (known && is_at_hand(&binaries->by_version.items[known]))
        return known;
    struct elf_file *member = archive_find_binary(path, map->file_offset);
    if (member)
        version = version_of(binaries, status, member->identity.archive_offset);
    if (member && !is_at_hand(&binaries->by_version.items[version])) {
        AUTO_FREE char *name = archive_name_of(member);
        describe(binaries, version, member);
        binaries->by_version.items[version].member_name = strtab_keep(&binaries->paths, name);
    }
    elf_file_destroy(member);
    idmap_put(&binaries->members, key, version);
    return version;
}

/*
 * Without a build ID, the inode tells whether a path still leads to the mapped file. But on
 * overlayfs and its like, stat may show another inode than the kernel reported. There the file is
 * taken if nothing about it has changed since it was mapped.
 */
static bool unchanged_since(const struct stat *status, uint64_t time)
{
    return change_time(status) < clock_read(CLOCK_REALTIME) - excess(clock_now(), time);
}

/* How a path is known to lead to a mapped file. */
enum route {
    ROUTE_NAME,       /* it leads to whatever has the file's name now, where the target looks */
    ROUTE_OWN_NAME,   /* the same where sprof looks */
    ROUTE_PROCESS,    /* it leads to what the process has there now */
    ROUTE_LAST_RESORT /* by name, and the build ID is all that there is to go by */
};

static bool leads_to_mapped_file(const struct event *mapping, const struct stat *status,
                                 enum route route)
{
    if (!mapping->map.identity.build_id.size)
        return status->st_ino == mapping->map.inode ||
               (route == ROUTE_NAME && unchanged_since(status, mapping->time));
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
    const uint32_t version = examine(binaries, owned, &status);
    if (!version ||
        (expected->size &&
         !build_id_equal(expected, &binaries->by_version.items[version].identity.build_id)))
        return 0;
    return look_inside(binaries, version, owned, &status, &mapping->map);
}

static uint32_t find_by_name(struct binaries *binaries, const struct event *mapping,
                             bool is_last_resort)
{
    const char *path = mapping->map.path;
    const uint32_t version =
        try_path(binaries, mapping, xasprintf("/proc/%u/root%s", mapping->tid, path),
                 is_last_resort ? ROUTE_LAST_RESORT : ROUTE_NAME);
    /* The target may have ended, or have called chroot: the path is then relative to our root. */
    return version ? version
                   : try_path(binaries, mapping, xstrdup(path),
                              is_last_resort ? ROUTE_LAST_RESORT : ROUTE_OWN_NAME);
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
                                        !text_starts_with(area.name, MEMFD)))
        version = try_path(binaries, mapping, TAKE(program), ROUTE_PROCESS);
    const bool may_be_binary =
        map->identity.build_id.size || !idmap_get(&binaries->not_binaries, area.inode);
    if (version || !may_be_binary || !text_ends_with(area.name, DELETED_SUFFIX))
        return version;
    version = find_among_descriptors(binaries, mapping, &area);
    if (!version || !binaries->by_version.items[version].is_elf)
        idmap_put(&binaries->not_binaries, area.inode, true);
    return version;
}

static uint64_t key_of(const struct map_event *map)
{
    const struct build_id *id = &map->identity.build_id;
    return hash_bytes(id->bytes, id->size) ^ hash_text(map->path);
}

static bool is_at_own_path(struct binaries *binaries, uint32_t version, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && version_of(binaries, &status, 0) == version;
}

/* A way through /proc is dear, and a build maps the same few files in process after process. */
static uint32_t find_unchanged(struct binaries *binaries, const struct map_event *map)
{
    const uint32_t last = map->identity.build_id.size && !binaries->has_other_roots
                              ? (uint32_t)idmap_get(&binaries->by_build_id, key_of(map))
                              : 0;
    const struct binary *binary = last ? &binaries->by_version.items[last] : NULL;
    return binary && is_at_hand(binary) && shows_own_code(binary, map) &&
                   is_at_own_path(binaries, last, map->path)
               ? last
               : 0;
}

/* The process has ended, and the file has gone or changed. It was most likely the last one seen. */
static uint32_t find_by_build_id(struct binaries *binaries, const struct event *mapping)
{
    const uint32_t last = (uint32_t)idmap_get(&binaries->by_build_id, key_of(&mapping->map));
    return last && is_at_hand(&binaries->by_version.items[last])
               ? last
               : find_by_name(binaries, mapping, true);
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
    if (!version && map->identity.build_id.size)
        version = find_by_build_id(binaries, mapping);
    const struct binary *binary = version ? &binaries->by_version.items[version] : NULL;
    if (binary && map->identity.build_id.size && !binary->member_name && !is_deleted)
        idmap_put(&binaries->by_build_id, key_of(map), version);
    if (binary) {
        map->identity = binary->identity;
        map->file_offset -= binary->identity.archive_offset;
    }
    map->may_be_moved_code = binary ? !binary->is_elf || binary->is_fragment : is_deleted;
    /* JITs that may not have writable code map a nameless file twice. */
    const bool is_elf = binary ? binary->is_elf : map->identity.build_id.size != 0;
    if (text_starts_with(map->path, MEMFD) && !is_elf)
        length = 0;
    set_path(binaries, map, length, binary ? binary->member_name : NULL);
    pthread_mutex_unlock(&binaries->lock);
}
