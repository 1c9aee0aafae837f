#include "record/proc/file_versions.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/text.h"
#include "record/proc/archive.h"
#include "symbol/elf/elf_digests.h"

/* Files are held open until a sample touches them. Beyond this many, the oldest are let go. */
#define MAX_OPEN_FILES 512

/* The mappings of the newest may still be on their way to whoever knows what is mapped. */
#define NEWEST_KEPT 256

void file_versions_deinit(struct file_versions *versions)
{
    VEC_FOR (version, &versions->open_versions)
        fd_close(&versions->by_version.items[*version].fd);
    VEC_FREE(&versions->open_versions);
    idmap_deinit(&versions->members);
    idmap_deinit(&versions->layouts);
    arena_deinit(&versions->storage);
    strtab_deinit(&versions->keys);
    VEC_FREE(&versions->by_version);
}

static void hold_open(struct file_versions *versions, uint32_t version, int fd)
{
    if (versions->open_versions.count == MAX_OPEN_FILES) {
        struct binary *oldest = &versions->by_version.items[versions->open_versions.items[0]];
        fd_close(&oldest->fd);
        oldest->is_open = false;
        VEC_SPLICE(&versions->open_versions, 0, 1, 0);
    }
    versions->by_version.items[version].fd = fd;
    versions->by_version.items[version].is_open = true;
    VEC_PUSH(&versions->open_versions, version);
}

static struct binary *find_open(struct file_versions *versions,
                                const struct file_identity *identity, size_t *index)
{
    for (*index = 0; *index < versions->open_versions.count; ++*index) {
        struct binary *binary = &versions->by_version.items[versions->open_versions.items[*index]];
        if (binary->identity.size == identity->size && binary->identity.mtime == identity->mtime &&
            file_identity_hash(&binary->identity) == file_identity_hash(identity))
            return binary;
    }
    return NULL;
}

int file_versions_peek(struct file_versions *versions, const struct file_identity *identity)
{
    size_t index;
    const struct binary *binary = find_open(versions, identity, &index);
    return binary ? binary->fd : -1;
}

int file_versions_take(struct file_versions *versions, const struct file_identity *identity)
{
    size_t index;
    struct binary *binary = find_open(versions, identity, &index);
    if (!binary)
        return -1;
    binary->is_open = false;
    binary->was_taken = true;
    VEC_SPLICE(&versions->open_versions, index, 1, 0);
    return fd_take(&binary->fd);
}

uint64_t file_change_time(const struct stat *status)
{
    return (uint64_t)status->st_ctim.tv_sec * SECOND + (uint64_t)status->st_ctim.tv_nsec;
}

static uint32_t version_of(struct file_versions *versions, const struct stat *status,
                           uint64_t archive_offset)
{
    const uint64_t key[] = {status->st_dev,     status->st_ino,           (uint64_t)status->st_size,
                            file_mtime(status), file_change_time(status), archive_offset};
    const uint32_t version = strtab_intern_bytes(&versions->keys, key, sizeof key);
    VEC_EXTEND_TO(&versions->by_version, version + 1);
    return version;
}

uint32_t file_version_of(struct file_versions *versions, const struct stat *status)
{
    return version_of(versions, status, 0);
}

bool binary_is_at_hand(const struct binary *binary)
{
    return binary->identity.size && (!binary->is_elf || binary->is_open || binary->was_taken);
}

/* A chmod or a new link makes another version of the same contents, and one descriptor will do. */
static void let_go_of_twin(struct file_versions *versions, const struct file_identity *identity,
                           int fd)
{
    struct stat old, new;
    const int held = file_versions_peek(versions, identity);
    if (held >= 0 && !fstat(held, &old) && !fstat(fd, &new) && old.st_dev == new.st_dev &&
        old.st_ino == new.st_ino)
        close(file_versions_take(versions, identity));
}

static bool is_fragment(const struct elf_file *file)
{
    VEC_FOR (section, &file->sections)
        if (section->name[0])
            return false;
    return file->header.e_shoff != 0;
}

static void describe(struct file_versions *versions, uint32_t version, const struct elf_file *file)
{
    struct binary *binary = &versions->by_version.items[version];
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
    if (!idmap_get(&versions->layouts, key))
        idmap_put_pointer(&versions->layouts, key,
                          arena_copy(&versions->storage, &layout, sizeof layout));
    let_go_of_twin(versions, &binary->identity, file->fd);
    hold_open(versions, version, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
}

/* To map such a file would reserve huge pages, which the target may need. */
static bool is_on_huge_pages(const char *path, const struct stat *status)
{
    struct statfs system;
    return status->st_blksize > getpagesize() && statfs(path, &system) == 0 &&
           system.f_type == HUGETLBFS_MAGIC;
}

uint32_t file_versions_examine(struct file_versions *versions, const char *path,
                               const struct stat *status)
{
    const uint32_t version = version_of(versions, status, 0);
    if (binary_is_at_hand(&versions->by_version.items[version]))
        return version;
    const struct binary other_file = {
        .identity = {.size = (uint64_t)status->st_size, .mtime = file_mtime(status)},
        .is_on_huge_pages = is_on_huge_pages(path, status)};
    struct elf_file *file = NULL;
    struct error *error = other_file.is_on_huge_pages ? NULL : elf_file_open(path, &file);
    const bool opened = !error || error->code == ENOEXEC;
    if (file)
        describe(versions, version, file);
    else if (opened)
        versions->by_version.items[version] = other_file;
    error_destroy(error);
    elf_file_destroy(file);
    return opened ? version : 0;
}

bool binary_has_code_in(const struct binary *binary, const struct map_event *map)
{
    return map->file_offset < binary->code_end &&
           map->file_offset + (map->end - map->start) > binary->code_start;
}

uint32_t file_versions_look_inside(struct file_versions *versions, uint32_t version,
                                   const char *path, const struct stat *status,
                                   const struct map_event *map)
{
    const struct binary *outer = &versions->by_version.items[version];
    /* A JIT maps thousands of pieces of its nameless file. */
    if (binary_has_code_in(outer, map) || !map->file_offset || outer->is_on_huge_pages ||
        (!outer->is_elf && text_starts_with(map->path, MEMFD_PREFIX)))
        return version;
    const uint64_t place[] = {version, map->file_offset};
    const uint64_t key = hash_bytes(place, sizeof place);
    const uint32_t known = (uint32_t)idmap_get(&versions->members, key);
    if (known && binary_is_at_hand(&versions->by_version.items[known]))
        return known;
    struct elf_file *member = archive_find_binary(path, map->file_offset);
    if (member)
        version = version_of(versions, status, member->identity.archive_offset);
    if (member && !binary_is_at_hand(&versions->by_version.items[version])) {
        AUTO_FREE char *name = archive_name_of(member);
        describe(versions, version, member);
        versions->by_version.items[version].member_name =
            arena_copy(&versions->storage, name, strlen(name) + 1);
    }
    elf_file_destroy(member);
    idmap_put(&versions->members, key, version);
    return version;
}

static void copy_version(struct file_versions *to, const struct file_versions *from,
                         uint32_t version)
{
    struct binary binary = from->by_version.items[version];
    strtab_intern_bytes(&to->keys, strtab_text(&from->keys, version),
                        strtab_length(&from->keys, version));
    if (binary.member_name)
        binary.member_name =
            arena_copy(&to->storage, binary.member_name, strlen(binary.member_name) + 1);
    VEC_PUSH(&to->by_version, binary);
    const uint64_t key = file_identity_hash(&binary.identity);
    const struct binary_layout *layout = idmap_get_pointer(&from->layouts, key);
    if (layout && !idmap_get(&to->layouts, key))
        idmap_put_pointer(&to->layouts, key, arena_copy(&to->storage, layout, sizeof *layout));
}

uint32_t *file_versions_sweep(struct file_versions *versions, const struct idmap *mapped)
{
    struct file_versions old = *versions;
    uint32_t *new_numbers = NEW_ARRAY(uint32_t, old.by_version.count);
    *versions = (struct file_versions){.open_versions = old.open_versions};
    old.open_versions = (u32_vec){0};
    VEC_EXTEND_TO(&versions->by_version, 1);
    /* Copies of a file have one identity, and the newest stands for all. */
    CLEANUP(idmap_deinit) struct idmap newest = {0};
    for (uint32_t version = 1; version < old.by_version.count; version++)
        idmap_put(&newest, file_identity_hash(&old.by_version.items[version].identity), version);
    for (uint32_t version = 1; version < old.by_version.count; version++) {
        const struct binary *binary = &old.by_version.items[version];
        const uint64_t key = file_identity_hash(&binary->identity);
        if (binary->is_open || old.by_version.count - version <= NEWEST_KEPT ||
            (idmap_get(mapped, key) && idmap_get(&newest, key) == version)) {
            new_numbers[version] = (uint32_t)versions->by_version.count;
            copy_version(versions, &old, version);
        }
    }
    VEC_FOR (version, &versions->open_versions)
        *version = new_numbers[*version];
    file_versions_deinit(&old);
    return new_numbers;
}
