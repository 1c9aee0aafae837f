/* Where modules lie in one process now. A zeroed set of maps is empty. */
#pragma once

#include "symbol/module/module.h"

struct mapping {
    uint64_t start, end; /* runtime addresses */
    uint64_t file_offset;
    struct module *module;
};

/* Addresses fall into zones of 4 MiB, which wrap around. */
#define MAP_ZONE_SHIFT 22
#define MAP_ZONES 2048

/* Mappings are kept in short runs, so that adding one moves few others. */
#define MAX_MAPPINGS_IN_RUN 128

struct mapping_run {
    uint64_t start;               /* of its first */
    VEC(struct mapping) mappings; /* never empty */
};

struct maps {
    VEC(struct mapping_run) runs; /* all their mappings are sorted and disjoint */
    const struct mapping *last_hit;
    uint64_t
        zones[MAP_ZONES / 64]; /* a bit for each zone with a mapping, so most misses are quick */
};

void maps_deinit(struct maps *maps);
void maps_copy(struct maps *to, const struct maps *from);

/* The mapping replaces whatever it overlaps. */
void maps_add(struct maps *maps, struct mapping mapping);

/* The last that starts at or below the address, or NULL. Valid until the maps change. */
static inline const struct mapping *maps_last_up_to(const struct maps *maps, uint64_t address)
{
    const size_t number = VEC_COUNT_UP_TO(&maps->runs, start, address);
    if (!number)
        return NULL;
    const struct mapping_run *run = &maps->runs.items[number - 1];
    return &run->mappings.items[VEC_COUNT_UP_TO(&run->mappings, start, address) - 1];
}

/* NULL if nothing is mapped there. Valid until the maps change. */
static inline const struct mapping *maps_find(struct maps *maps, uint64_t address)
{
    const size_t zone = (address >> MAP_ZONE_SHIFT) % MAP_ZONES;
    if (!(maps->zones[zone / 64] >> zone % 64 & 1))
        return NULL;
    if (maps->last_hit && address >= maps->last_hit->start && address < maps->last_hit->end)
        return maps->last_hit;
    const struct mapping *found = maps_last_up_to(maps, address);
    return found && address < found->end ? maps->last_hit = found : NULL;
}

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t runtime_address)
{
    return runtime_address - mapping->start + mapping->file_offset;
}
