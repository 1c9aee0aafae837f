/*
 * What has been decoded of a runtime's generated code, so that a stack that was seen before costs
 * no reading. Code is freed and its addresses are reused, so each unit keeps the bytes that tell it
 * from any other: its witnesses. A walk first believes the cache, and lists the units that it has
 * relied on. Their witnesses are then fetched in one call, and if one differs the walk is redone.
 *
 * To free code, compile other code in its place and run that takes time. So a unit that has lasted,
 * and was on a stack only a moment ago, is checked just now and then. That trust is withheld for
 * a while whenever such a unit is seen to be replaced.
 */
#pragma once

#include "format/base/arena.h"
#include "format/event/script.h"
#include "record/runtime/remote.h"

#define MAX_WITNESSES 8
#define MAX_INLINING 128 /* frames at one address */

struct witness {
    uint64_t address;
    size_t size;
    uint64_t hash;
};

/* Embed this at the start of a runtime's own record: of a method, or a piece of compiled code. */
struct code_unit {
    uint64_t start, end; /* of its instructions, if it is to be found by an address among them */
    bool is_stale;

    /* Private. */
    uint8_t witness_count;
    uint64_t since, checked_at, seen_at;
    uint64_t relied_in; /* the number of an attempt */
    struct witness witnesses[MAX_WITNESSES];
};

/* The frames at one address of code, innermost first and with no anchors. */
struct frame_slice {
    size_t count;
    const struct script_frame *items;
};

struct code_range {
    uint64_t start;
    struct code_unit *unit;
};

struct expectation {
    struct code_unit *unit;
    uint64_t address, word;
};

/* A zeroed cache is empty. */
struct code_cache {
    struct idmap units;  /* by a key of the runtime's making */
    struct idmap places; /* likewise: what it has worked out for one address */

    /* Private. */
    struct arena storage;
    size_t bytes;
    VEC(struct code_range) ranges;
    VEC(struct code_unit *) relied;
    VEC(struct expectation) expectations;
    u64_vec new_places;
    uint64_t now, attempt;
    uint64_t distrusts_until;
};

/* Empties it, and frees all that was allocated in it. */
void code_cache_clear(struct code_cache *cache);

/* Zeroed. It lasts until the cache is cleared, which may be at the next code_cache_begin. */
void *code_cache_alloc(struct code_cache *cache, size_t size);
#define CODE_CACHE_NEW(cache, type) ((type *)code_cache_alloc(cache, sizeof(type)))

/* A copy. NULL if the size is 0. */
void *code_cache_keep(struct code_cache *cache, const void *bytes, size_t size);
struct frame_slice code_cache_keep_frames(struct code_cache *cache,
                                          const struct script_frame *frames, size_t count);

/* An attempt at a walk goes between these two. False if it has relied on a unit that is stale. */
void code_cache_begin(struct code_cache *cache, uint64_t time);
bool code_cache_verify(struct code_cache *cache, struct remote *remote);

/* Returns whether this has listed the unit for a check. */
bool code_cache_rely(struct code_cache *cache, struct remote *remote, struct code_unit *unit);

/* One more witness, for this attempt alone: the unit is true only if that word is there. */
void code_cache_expect(struct code_cache *cache, struct remote *remote,
                       struct expectation expectation);

/* For a unit in the making: as long as these bytes stay as they are now, it may be true. */
void code_unit_witness(struct code_cache *cache, struct remote *remote, struct code_unit *unit,
                       uint64_t address, size_t size);

/* The unit under that key, or at that address, unless it is stale. */
struct code_unit *code_cache_find(const struct code_cache *cache, uint64_t key);
struct code_unit *code_cache_find_at(const struct code_cache *cache, uint64_t address);

/* What is worked out in an attempt that fails may come from a stale unit, and is forgotten. */
void code_cache_add_place(struct code_cache *cache, uint64_t key, const void *place);

/* Lists the unit by its range. Any that it overlaps become stale. */
void code_cache_add_range(struct code_cache *cache, struct code_unit *unit);
