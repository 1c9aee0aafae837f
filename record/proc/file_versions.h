/*
 * What has been read from each version of each mapped file. Versions are numbered from 1. A zeroed
 * table is empty, and one thread at a time may use it.
 */
#pragma once

#include <sys/stat.h>

#include "format/base/strtab.h"
#include "format/event/event.h"
#include "symbol/elf/elf_file.h"

#define MEMFD_PREFIX "/memfd:"

#define MAX_LAYOUT_SEGMENTS 8

/* The first of a binary's loaded segments. */
struct binary_layout {
    uint64_t entry_point;
    size_t count;
    struct binary_segment {
        uint64_t file_offset, address, size;
        bool is_code;
    } segments[MAX_LAYOUT_SEGMENTS];
};

/* One version of a file, or of a binary inside one. */
struct binary {
    struct file_identity identity;
    const char *member_name;       /* in an archive */
    uint64_t code_start, code_end; /* file offsets */
    bool is_elf;
    bool is_fragment; /* it begins as an ELF file, but the sections that it tells of are missing */
    bool is_on_huge_pages;
    bool is_open, was_taken;
    int fd;
};

struct file_versions {
    struct strtab keys; /* device, inode, size, times and offset in an archive */
    VEC(struct binary) by_version;
    struct idmap members; /* versions, by a hash of an archive's and an offset that is mapped */
    struct idmap layouts; /* by a hash of the identity */
    struct arena storage;
    u32_vec open_versions; /* the oldest first */
};

void file_versions_deinit(struct file_versions *versions);

/* The number of a file's present version, whether or not that has been read. */
uint32_t file_version_of(struct file_versions *versions, const struct stat *status);

/* Reads the file unless it has been. Returns its version, or 0 if it cannot be opened. */
uint32_t file_versions_examine(struct file_versions *versions, const char *path,
                               const struct stat *status);

/* Given such a version: that of the binary inside it that `map` shows, or else its own. */
uint32_t file_versions_look_inside(struct file_versions *versions, uint32_t version,
                                   const char *path, const struct stat *status,
                                   const struct map_event *map);

/* The descriptor of a binary that is held open, or -1. A taken one is the caller's to close. */
int file_versions_peek(struct file_versions *versions, const struct file_identity *identity);
int file_versions_take(struct file_versions *versions, const struct file_identity *identity);

/*
 * Forgets all but the versions that are open or new, or whose identity's hash is in `mapped`.
 * Returns the new number of each, or 0, for the caller to free.
 */
uint32_t *file_versions_sweep(struct file_versions *versions, const struct idmap *mapped);

/* Whether it has been read, and need not be opened again. */
bool binary_is_at_hand(const struct binary *binary);

bool binary_has_code_in(const struct binary *binary, const struct map_event *map);

uint64_t file_change_time(const struct stat *status);
