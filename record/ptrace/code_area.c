#include "record/ptrace/code_area.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "format/base/strtab.h"
#include "format/base/text.h"
#include "record/proc/memory.h"
#include "record/proc/procfs.h"

/* The program headers and the build ID, and in a small library the names that it exports. */
#define HEADER_BYTES (4 * KIB)

/* A file that is deleted stays the same file. */
static uint64_t hash_name(const char *name)
{
    return hash_bytes(
        name, strlen(name) - (text_ends_with(name, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

/* 0 unless an ELF file begins there: what a JIT maps changes all the time. */
static uint64_t hash_header(uint32_t tid, uint64_t address)
{
    uint8_t bytes[HEADER_BYTES];
    const size_t size = address ? memory_read(tid, address, bytes, sizeof bytes) : 0;
    return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0 ? hash_bytes(bytes, size) : 0;
}

static uint64_t find_header(const struct memory_map *map, const struct memory_area *area)
{
    while (area->file_offset && area > map->areas.items && area[-1].inode == area->inode)
        area--;
    return area->inode ? area->start : 0;
}

struct code_area code_area_of(uint32_t tid, const struct memory_map *map,
                              const struct memory_area *area)
{
    const uint64_t header = find_header(map, area);
    return (struct code_area){.start = area->start,
                              .end = area->end,
                              .file_offset = area->file_offset,
                              .inode = area->inode,
                              .name_hash = hash_name(area->name),
                              .header_address = header,
                              .header_hash = hash_header(tid, header)};
}

bool code_area_matches(const struct code_area *known, const struct memory_area *area)
{
    return known->start == area->start && known->end == area->end &&
           known->file_offset == area->file_offset && known->inode == area->inode &&
           (!known->inode || known->name_hash == hash_name(area->name));
}

/* Any user may read these links, though following them takes privileges. */
static bool is_linked(const struct code_area *known, uint32_t tid)
{
    char link[80];
    snprintf(link, sizeof link, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, known->start,
             known->end);
    AUTO_FREE char *name = procfs_link(link);
    return name && hash_name(name) == known->name_hash;
}

bool code_area_is_mapped(const struct code_area *known, uint32_t tid, int maps_fd, bool *can_query)
{
    char name[PATH_MAX];
    struct memory_area area;
    const int code = memory_area_query(maps_fd, known->start, &area, name, sizeof name);
    *can_query = code != ENOTTY;
    if (code == ENOTTY)
        return !known->inode || is_linked(known, tid);
    return code == 0 && code_area_matches(known, &area);
}

bool code_area_has_same_header(const struct code_area *known, uint32_t tid)
{
    return !known->header_hash || hash_header(tid, known->header_address) == known->header_hash;
}
