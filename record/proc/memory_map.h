/* The layout of another process's memory. Any of its live threads names the process. */
#pragma once

#include "format/base/buf.h"
#include "format/event/event.h"

#define DELETED_SUFFIX " (deleted)"

struct memory_area {
    uint64_t start, end, file_offset, inode;
    bool accessible, executable;
    const char *name; /* a path, something like "[stack]", or empty */
    bool is_shared, is_writable;
};

/* As the kernel would announce it. The path is borrowed. */
static inline struct map_event memory_area_mapping(const struct memory_area *area)
{
    return (struct map_event){.start = area->start,
                              .end = area->end,
                              .file_offset = area->file_offset,
                              .path = area->name,
                              .inode = area->inode};
}

struct memory_map {
    VEC(struct memory_area) areas;
    struct buf text; /* what the names point into */
};

/* Replaces the contents of `map`, which may be zeroed. Returns 0 or an errno value. */
int memory_map_read(uint32_t tid, struct memory_map *map);
void memory_map_deinit(struct memory_map *map);

/* The same from the text of a "maps" file, which `map->text` already holds. */
void memory_map_parse(struct memory_map *map);

/*
 * Asks the kernel for one area, through a descriptor of "maps". The area's name is `name`, which
 * is empty unless it fits. Returns 0, ENOENT if nothing is mapped there, or ENOTTY before
 * Linux 6.11.
 */
int memory_area_query(int maps_fd, uint64_t address, struct memory_area *area, char *name,
                      size_t name_size);

/* A stretch of memory that may be a stack. */
struct stack_area {
    uint64_t start, end;
    bool is_main_stack;
    bool has_guard; /* a few inaccessible pages lie right below */
};

/* Returns 0 or an errno value. */
int memory_stack_area(uint32_t tid, uint64_t address, struct stack_area *area);
