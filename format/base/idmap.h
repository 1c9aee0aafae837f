/* A hash map from 64-bit keys to non-zero numbers or pointers. A zeroed one is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct idmap_entry {
    uint64_t key;
    union {
        uintptr_t number; /* 0 in a free slot */
        void *pointer;
    };
};

struct idmap {
    struct idmap_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

void idmap_deinit(struct idmap *map);
void idmap_clear(struct idmap *map);
void idmap_put(struct idmap *map, uint64_t key, uintptr_t number);
void idmap_remove(struct idmap *map, uint64_t key);

static inline uint64_t idmap_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline size_t idmap_home(const struct idmap *map, uint64_t key)
{
    return (size_t)((key ^ (key >> 29)) * 0x9e3779b97f4a7c15U >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. The map must have capacity. */
static inline struct idmap_entry *idmap_slot(const struct idmap *map, uint64_t key)
{
    size_t at = idmap_home(map, key);
    while (map->entries[at].number && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* 0 when absent. */
static inline uintptr_t idmap_get(const struct idmap *map, uint64_t key)
{
    return map->capacity ? idmap_slot(map, key)->number : 0;
}

static inline void *idmap_get_pointer(const struct idmap *map, uint64_t key)
{
    return map->capacity ? idmap_slot(map, key)->pointer : NULL;
}

static inline void idmap_put_pointer(struct idmap *map, uint64_t key, const void *pointer)
{
    idmap_put(map, key, (uintptr_t)pointer);
}

/* The first used slot after `entry`, which may be NULL to begin. */
struct idmap_entry *idmap_next(const struct idmap *map, const struct idmap_entry *entry);

/* The map must not change during the loop. */
#define IDMAP_FOR(entry, map)                                                                      \
    for (struct idmap_entry *entry = idmap_next(map, NULL); entry; entry = idmap_next(map, entry))
