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

struct maps {
    VEC(struct mapping) mappings; /* sorted and disjoint */
    size_t last_hit;
    uint64_t
        zones[MAP_ZONES / 64]; /* a bit for each zone with a mapping, so most misses are quick */
};

void maps_deinit(struct maps *maps);
void maps_copy(struct maps *to, const struct maps *from);

/* The mapping replaces whatever it overlaps. */
void maps_add(struct maps *maps, struct mapping mapping);

/* NULL if nothing is mapped there. Valid until the maps change. */
static inline const struct mapping *maps_find(struct maps *maps, uint64_t address)
{
    const struct mapping *mappings = maps->mappings.items;
    const size_t zone = (address >> MAP_ZONE_SHIFT) % MAP_ZONES;
    if (!(maps->zones[zone / 64] >> zone % 64 & 1))
        return NULL;
    if (maps->last_hit < maps->mappings.count && address >= mappings[maps->last_hit].start &&
        address < mappings[maps->last_hit].end)
        return &mappings[maps->last_hit];
    const size_t number = VEC_COUNT_UP_TO(&maps->mappings, start, address);
    if (!number || address >= mappings[number - 1].end)
        return NULL;
    maps->last_hit = number - 1;
    return &mappings[number - 1];
}

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t runtime_address)
{
    return runtime_address - mapping->start + mapping->file_offset;
}
