#include "format/base/strtab.h"

uint64_t hash_bytes(const void *bytes, size_t length)
{
    const unsigned char *at = bytes;
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = (hash ^ word) * 0xff51afd7ed558ccdU;
        hash ^= hash >> 31;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | at[length - 1];
    hash = (hash ^ word) * 0xff51afd7ed558ccdU;
    return hash ^ (hash >> 31);
}

void strtab_deinit(struct strtab *table)
{
    VEC_FREE(&table->entries);
    idmap_deinit(&table->by_hash);
    arena_deinit(&table->storage);
}

static uint32_t find_from(const struct strtab *table, uint32_t id, const void *bytes, size_t length)
{
    for (; id; id = table->entries.items[id - 1].same_hash) {
        const struct strtab_entry *entry = &table->entries.items[id - 1];
        if (entry->length == length && memcmp(entry->text, bytes, length) == 0)
            break;
    }
    return id;
}

uint32_t strtab_find(const struct strtab *table, const char *text)
{
    const size_t length = strlen(text);
    return find_from(table, (uint32_t)idmap_get(&table->by_hash, hash_bytes(text, length)), text,
                     length);
}

uint32_t strtab_intern_bytes(struct strtab *table, const void *bytes, size_t length)
{
    if (length == 0)
        return 0;
    const uint64_t hash = hash_bytes(bytes, length);
    const uint32_t first = (uint32_t)idmap_get(&table->by_hash, hash);
    const uint32_t known = find_from(table, first, bytes, length);
    if (known)
        return known;
    if (length >= UINT32_MAX || table->entries.count >= UINT32_MAX - 1)
        out_of_memory();
    char *copy = memcpy(arena_alloc(&table->storage, length + 1), bytes, length);
    VEC_PUSH(&table->entries, {copy, (uint32_t)length, first});
    idmap_put(&table->by_hash, hash, table->entries.count);
    return (uint32_t)table->entries.count;
}

uint32_t strtab_intern(struct strtab *table, const char *text)
{
    return text ? strtab_intern_bytes(table, text, strlen(text)) : 0;
}
