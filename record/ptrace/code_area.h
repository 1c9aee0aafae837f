/* A stretch of a process's code, with enough about it to notice another binary in its place. */
#pragma once

#include "record/proc/memory_map.h"

struct code_area {
    uint64_t start, end, file_offset, inode;
    uint64_t name_hash;
    /* A binary that was built anew may have the old one's name and inode, but not its first page.
     */
    uint64_t header_address, header_hash;
    uint64_t verified_for; /* the number of the last check that needed it */
    bool is_provisional;   /* the next scan is to send it again */
};
typedef VEC(struct code_area) code_area_vec;

/* `area` is one of `map`'s. Reads the process's memory. */
struct code_area code_area_of(uint32_t tid, const struct memory_map *map,
                              const struct memory_area *area);

/* As far as a list of mappings can tell. */
bool code_area_matches(const struct code_area *known, const struct memory_area *area);

/* Asks the kernel about this one area, which costs far less than the list. False if in doubt. */
bool code_area_is_mapped(const struct code_area *known, uint32_t tid, int maps_fd, bool *can_query);

bool code_area_has_same_header(const struct code_area *known, uint32_t tid);
