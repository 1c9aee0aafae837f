#include "format/base/idmap.h"

#include <string.h>

#include "format/base/alloc.h"

void idmap_deinit(struct idmap *map)
{
    free(map->entries);
    *map = (struct idmap){0};
}

void idmap_clear(struct idmap *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

static void grow(struct idmap *map)
{
    struct idmap larger = {.capacity = MAX(map->capacity * 2, (size_t)16), .count = map->count};
    larger.entries = NEW_ARRAY(struct idmap_entry, larger.capacity);
    prefer_huge_pages(larger.entries, larger.capacity * sizeof *larger.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].number)
            *idmap_slot(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
}

void idmap_put(struct idmap *map, uint64_t key, uintptr_t number)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    struct idmap_entry *entry = idmap_slot(map, key);
    map->count += !entry->number;
    entry->key = key;
    entry->number = number;
}

void idmap_remove(struct idmap *map, uint64_t key)
{
    if (!idmap_get(map, key))
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(idmap_slot(map, key) - map->entries);
    /* Pull back the entries that probed past the hole, so that no tombstone is needed. */
    for (size_t at = (hole + 1) & mask; map->entries[at].number; at = (at + 1) & mask) {
        const size_t home = idmap_home(map, map->entries[at].key);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].number = 0;
    map->count--;
}

struct idmap_entry *idmap_next(const struct idmap *map, const struct idmap_entry *entry)
{
    for (size_t at = entry ? (size_t)(entry - map->entries) + 1 : 0; at < map->capacity; at++)
        if (map->entries[at].number)
            return &map->entries[at];
    return NULL;
}
