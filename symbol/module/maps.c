#include "symbol/module/maps.h"

void maps_deinit(struct maps *maps)
{
    VEC_FOR (run, &maps->runs)
        VEC_FREE(&run->mappings);
    VEC_FREE(&maps->runs);
    maps->last_hit = NULL;
}

static struct mapping_run run_of(const struct mapping *mappings, size_t count)
{
    return (struct mapping_run){mappings->start,
                                {xcopy(mappings, count * sizeof *mappings), count, count}};
}

void maps_copy(struct maps *to, const struct maps *from)
{
    maps_deinit(to);
    memcpy(to->zones, from->zones, sizeof to->zones);
    VEC_FOR (run, &from->runs)
        VEC_PUSH(&to->runs, run_of(run->mappings.items, run->mappings.count));
}

static void mark_zones(struct maps *maps, const struct mapping *mapping)
{
    const uint64_t first = mapping->start >> MAP_ZONE_SHIFT,
                   last = (mapping->end - 1) >> MAP_ZONE_SHIFT;
    for (uint64_t zone = first; zone <= last && zone - first < MAP_ZONES; zone++)
        maps->zones[zone % MAP_ZONES / 64] |= UINT64_C(1) << zone % 64;
}

/* It must overlap none. */
static void insert(struct maps *maps, struct mapping mapping)
{
    if (!maps->runs.count) {
        VEC_PUSH(&maps->runs, run_of(&mapping, 1));
        return;
    }
    const size_t index = MAX(VEC_COUNT_UP_TO(&maps->runs, start, mapping.start), (size_t)1) - 1;
    struct mapping_run *run = &maps->runs.items[index];
    const size_t place = VEC_COUNT_UP_TO(&run->mappings, start, mapping.start);
    VEC_SPLICE(&run->mappings, place, 0, 1);
    run->mappings.items[place] = mapping;
    run->start = run->mappings.items[0].start;
    if (run->mappings.count < MAX_MAPPINGS_IN_RUN)
        return;
    run->mappings.count /= 2;
    const struct mapping_run upper =
        run_of(run->mappings.items + run->mappings.count, run->mappings.count);
    VEC_SPLICE(&maps->runs, index + 1, 0, 1);
    maps->runs.items[index + 1] = upper;
}

/* One must start there. */
static void erase(struct maps *maps, uint64_t address)
{
    const size_t index = VEC_COUNT_UP_TO(&maps->runs, start, address) - 1;
    struct mapping_run *run = &maps->runs.items[index];
    VEC_SPLICE(&run->mappings, VEC_COUNT_UP_TO(&run->mappings, start, address) - 1, 1, 0);
    if (run->mappings.count) {
        run->start = run->mappings.items[0].start;
        return;
    }
    VEC_FREE(&run->mappings);
    VEC_SPLICE(&maps->runs, index, 1, 0);
}

void maps_add(struct maps *maps, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return;
    mark_zones(maps, &mapping);
    maps->last_hit = NULL;
    for (const struct mapping *found;
         (found = maps_last_up_to(maps, mapping.end - 1)) && found->end > mapping.start;) {
        const struct mapping old = *found;
        erase(maps, old.start);
        if (old.start < mapping.start)
            insert(maps, (struct mapping){old.start, mapping.start, old.file_offset, old.module});
        if (old.end > mapping.end)
            insert(maps, (struct mapping){mapping.end, old.end,
                                          mapping_file_offset(&old, mapping.end), old.module});
    }
    insert(maps, mapping);
}
