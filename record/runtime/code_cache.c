#include "record/runtime/code_cache.h"

#include "format/base/clock.h"
#include "format/base/strtab.h"

/* A program may make new code for ever. */
#define MAX_CACHE_BYTES (64 * MIB)

#define A_MOMENT (3 * MILLISECOND)
#define LONGEST_TRUST (250 * MILLISECOND)
#define DISTRUST SECOND
#define MAX_WITNESS_SIZE 256

void code_cache_clear(struct code_cache *cache)
{
    idmap_deinit(&cache->units);
    idmap_deinit(&cache->places);
    arena_deinit(&cache->storage);
    VEC_FREE(&cache->ranges);
    VEC_FREE(&cache->relied);
    VEC_FREE(&cache->expectations);
    VEC_FREE(&cache->new_places);
    *cache = (struct code_cache){.distrusts_until = cache->distrusts_until};
}

void *code_cache_alloc(struct code_cache *cache, size_t size)
{
    cache->bytes += size + sizeof(struct idmap_entry);
    return arena_alloc(&cache->storage, size);
}

void *code_cache_keep(struct code_cache *cache, const void *bytes, size_t size)
{
    return size ? memcpy(code_cache_alloc(cache, size), bytes, size) : NULL;
}

struct frame_slice code_cache_keep_frames(struct code_cache *cache,
                                          const struct script_frame *frames, size_t count)
{
    return (struct frame_slice){count, code_cache_keep(cache, frames, count * sizeof *frames)};
}

void code_cache_begin(struct code_cache *cache, uint64_t time)
{
    if (cache->bytes > MAX_CACHE_BYTES)
        code_cache_clear(cache);
    cache->now = time;
    cache->attempt++;
    cache->relied.count = cache->expectations.count = cache->new_places.count = 0;
}

static uint64_t hash_of(struct remote *remote, const struct witness *witness)
{
    uint8_t bytes[MAX_WITNESS_SIZE];
    remote_copy(remote, witness->address, bytes, witness->size);
    return hash_bytes(bytes, witness->size);
}

void code_unit_witness(struct code_cache *cache, struct remote *remote, struct code_unit *unit,
                       uint64_t address, size_t size)
{
    struct witness *witness = &unit->witnesses[unit->witness_count++];
    *witness = (struct witness){.address = address, .size = MIN(size, (size_t)MAX_WITNESS_SIZE)};
    witness->hash = hash_of(remote, witness);
    unit->since = unit->checked_at = unit->seen_at = cache->now;
}

static bool is_trusted(const struct code_cache *cache, const struct code_unit *unit)
{
    return excess(unit->checked_at, unit->since) >= LONGEST_TRUST &&
           excess(cache->now, unit->seen_at) <= A_MOMENT;
}

bool code_cache_rely(struct code_cache *cache, struct remote *remote, struct code_unit *unit)
{
    if (unit->relied_in == cache->attempt)
        return false;
    if (is_trusted(cache, unit) && cache->now >= cache->distrusts_until &&
        excess(cache->now, unit->checked_at) < LONGEST_TRUST) {
        unit->seen_at = MAX(unit->seen_at, cache->now);
        return false;
    }
    unit->relied_in = cache->attempt;
    unit->since = unit->since ? unit->since : cache->now;
    VEC_PUSH(&cache->relied, unit);
    for (size_t i = 0; i < unit->witness_count; i++)
        remote_want(remote, unit->witnesses[i].address, unit->witnesses[i].size);
    return true;
}

void code_cache_expect(struct code_cache *cache, struct remote *remote,
                       struct expectation expectation)
{
    remote_want(remote, expectation.address, 8);
    VEC_PUSH(&cache->expectations, expectation);
}

bool code_cache_verify(struct code_cache *cache, struct remote *remote)
{
    bool all_hold = true;
    VEC_FOR (expected, &cache->expectations) {
        expected->unit->is_stale |= remote_word(remote, expected->address) != expected->word;
        all_hold &= !expected->unit->is_stale;
    }
    VEC_FOR (each, &cache->relied) {
        struct code_unit *unit = *each;
        for (size_t i = 0; i < unit->witness_count && !unit->is_stale; i++)
            unit->is_stale = hash_of(remote, &unit->witnesses[i]) != unit->witnesses[i].hash;
        if (unit->is_stale && is_trusted(cache, unit))
            cache->distrusts_until = cache->now + DISTRUST;
        unit->checked_at = unit->seen_at = MAX(unit->seen_at, cache->now);
        all_hold &= !unit->is_stale;
    }
    remote_take_success(remote);
    for (size_t i = 0; i < cache->new_places.count && !all_hold; i++)
        idmap_remove(&cache->places, cache->new_places.items[i]);
    return all_hold;
}

struct code_unit *code_cache_find(const struct code_cache *cache, uint64_t key)
{
    struct code_unit *unit = idmap_get_pointer(&cache->units, key);
    return unit && !unit->is_stale ? unit : NULL;
}

struct code_unit *code_cache_find_at(const struct code_cache *cache, uint64_t address)
{
    const size_t begun = VEC_COUNT_UP_TO(&cache->ranges, start, address);
    struct code_unit *unit = begun ? cache->ranges.items[begun - 1].unit : NULL;
    return unit && address < unit->end && !unit->is_stale ? unit : NULL;
}

void code_cache_add_place(struct code_cache *cache, uint64_t key, const void *place)
{
    idmap_put_pointer(&cache->places, key, place);
    VEC_PUSH(&cache->new_places, key);
}

void code_cache_add_range(struct code_cache *cache, struct code_unit *unit)
{
    const size_t end = VEC_COUNT_UP_TO(&cache->ranges, start, unit->end - 1);
    size_t first = end;
    while (first && cache->ranges.items[first - 1].unit->end > unit->start)
        cache->ranges.items[--first].unit->is_stale = true;
    VEC_SPLICE(&cache->ranges, first, end - first, 1);
    cache->ranges.items[first] = (struct code_range){unit->start, unit};
}
