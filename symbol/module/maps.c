#include "symbol/module/maps.h"

void maps_deinit(struct maps *maps)
{
    VEC_FREE(&maps->mappings);
}

void maps_copy(struct maps *to, const struct maps *from)
{
    to->mappings.count = 0;
    memcpy(to->zones, from->zones, sizeof to->zones);
    VEC_FOR (mapping, &from->mappings)
        VEC_PUSH(&to->mappings, *mapping);
}

static void mark_zones(struct maps *maps, const struct mapping *mapping)
{
    const uint64_t first = mapping->start >> MAP_ZONE_SHIFT,
                   last = (mapping->end - 1) >> MAP_ZONE_SHIFT;
    for (uint64_t zone = first; zone <= last && zone - first < MAP_ZONES; zone++)
        maps->zones[zone % MAP_ZONES / 64] |= UINT64_C(1) << zone % 64;
}

void maps_add(struct maps *maps, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    mark_zones(maps, &mapping);
    const struct mapping *old = maps->mappings.items;
    size_t first = VEC_COUNT_UP_TO(&maps->mappings, start, mapping.start);
    if (first > 0 && old[first - 1].end > mapping.start)
        first--;
    const size_t end = VEC_COUNT_UP_TO(&maps->mappings, start, mapping.end - 1);

    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && old[first].start < mapping.start) {
        pieces[count] = old[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < end && old[end - 1].end > mapping.end) {
        pieces[count] = old[end - 1];
        pieces[count].file_offset = mapping_file_offset(&old[end - 1], mapping.end);
        pieces[count++].start = mapping.end;
    }
    VEC_SPLICE(&maps->mappings, first, end - first, count);
    memcpy(maps->mappings.items + first, pieces, count * sizeof *pieces);
}
