#include "record/proc/memory_map.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "format/base/file.h"
#include "record/proc/procfs.h"

#define MAX_GUARD_SIZE (64 * KIB)

/* The kernel escapes nothing but newlines. */
static void unescape(char *name)
{
    for (char *at = name; (at = strstr(at, "\\012")); at++) {
        *at = '\n';
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
}

/* "start-end rwxp offset major:minor inode   name" */
static bool parse_line(char *line, struct memory_area *area)
{
    area->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    area->end = strtoull(line + 1, &line, 16);
    if (strnlen(line, 6) < 6)
        return false;
    area->accessible = strncmp(line, " ---", 4) != 0;
    area->executable = line[3] == 'x';
    area->is_shared = line[4] == 's';
    area->is_writable = line[2] == 'w';
    area->file_offset = strtoull(line + 6, &line, 16);
    line = *line ? strchr(line + 1, ' ') : NULL;
    if (!line)
        return false;
    area->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    unescape(line);
    area->name = line;
    return true;
}

void memory_map_parse(struct memory_map *map)
{
    map->areas.count = 0;
    char *rest = buf_text(&map->text);
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct memory_area area;
        if (parse_line(line, &area))
            VEC_PUSH(&map->areas, area);
    }
}

int memory_map_read(uint32_t tid, struct memory_map *map)
{
    map->text.size = 0;
    AUTO_CLOSE int fd = procfs_open(tid, "maps");
    const int code = fd < 0 ? errno : fd_read_all(fd, 256 * MIB, &map->text);
    memory_map_parse(map);
    return code;
}

void memory_map_deinit(struct memory_map *map)
{
    VEC_FREE(&map->areas);
    buf_deinit(&map->text);
}

/* PROCMAP_QUERY's argument, which older headers lack. */
struct area_query {
    uint64_t size, flags, address;
    uint64_t start, end, permissions, page_size, file_offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name_address, build_id_address;
};
#define AREA_QUERY _IOWR('f', 17, struct area_query)

int memory_area_query(int maps_fd, uint64_t address, struct memory_area *area, char *name,
                      size_t name_size)
{
    enum {
        READ_WRITE_EXECUTE = 7,
        WRITE = 2,
        EXECUTE = 4,
        SHARED = 8
    };
    struct area_query query = {.size = sizeof query,
                               .address = address,
                               .name_size = (uint32_t)name_size,
                               .name_address = name_size ? (uintptr_t)name : 0};
    if (name_size)
        name[0] = '\0';
    int result = ioctl(maps_fd, AREA_QUERY, &query);
    if (result && errno == ENAMETOOLONG) {
        query = (struct area_query){.size = sizeof query, .address = address};
        result = ioctl(maps_fd, AREA_QUERY, &query);
    }
    if (result)
        return errno == ENOENT || errno == ESRCH ? errno : ENOTTY;
    *area = (struct memory_area){query.start,
                                 query.end,
                                 query.file_offset,
                                 query.inode,
                                 query.permissions & READ_WRITE_EXECUTE,
                                 query.permissions & EXECUTE,
                                 name_size ? name : "",
                                 query.permissions & SHARED,
                                 query.permissions & WRITE};
    return 0;
}

static struct stack_area describe(const struct memory_area *area, const struct memory_area *below)
{
    return (struct stack_area){
        .start = area->start,
        .end = area->end,
        .is_main_stack = strcmp(area->name, "[stack]") == 0,
        .has_guard = below && below->end == area->start && !below->accessible &&
                     below->end - below->start <= MAX_GUARD_SIZE,
    };
}

static int stack_area_from_list(uint32_t tid, uint64_t address, struct stack_area *area)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    const int code = memory_map_read(tid, &map);
    const size_t number = VEC_COUNT_UP_TO(&map.areas, start, address);
    if (code || !number || address >= map.areas.items[number - 1].end)
        return code ? code : ENOENT;
    *area =
        describe(&map.areas.items[number - 1], number > 1 ? &map.areas.items[number - 2] : NULL);
    return 0;
}

int memory_stack_area(uint32_t tid, uint64_t address, struct stack_area *area)
{
    AUTO_CLOSE int fd = procfs_open(tid, "maps");
    if (fd < 0)
        return errno;
    struct memory_area found = {.name = ""}, below = found;
    char name[16];
    const int code = memory_area_query(fd, address, &found, name, sizeof name);
    if (code)
        return code == ENOTTY ? stack_area_from_list(tid, address, area) : code;
    *area =
        describe(&found, memory_area_query(fd, found.start - 1, &below, NULL, 0) ? NULL : &below);
    return 0;
}
