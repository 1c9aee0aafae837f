/* Whether all that share a key agree on a value. A key is a few numbers. A zeroed tally is empty.
 */
#pragma once

#include <stdbool.h>

#include "format/base/strtab.h"

#define TALLY_KEY(...)                                                                             \
    hash_bytes((const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))
#define TALLY_MIXED UINTPTR_MAX

struct tally {
    struct idmap values; /* one more than each, or TALLY_MIXED */
};

static inline void tally_deinit(struct tally *tally)
{
    idmap_deinit(&tally->values);
}
#define AUTO_TALLY CLEANUP(tally_deinit)

static inline void tally_add(struct tally *tally, uint64_t key, uint32_t value)
{
    const uintptr_t known = idmap_get(&tally->values, key), added = (uintptr_t)value + 1;
    idmap_put(&tally->values, key, !known || known == added ? added : TALLY_MIXED);
}

static inline bool tally_has(const struct tally *tally, uint64_t key)
{
    return idmap_get(&tally->values, key);
}

static inline bool tally_is_mixed(const struct tally *tally, uint64_t key)
{
    return idmap_get(&tally->values, key) == TALLY_MIXED;
}

/* 0 if there is none, or there are several. */
static inline uint32_t tally_sole(const struct tally *tally, uint64_t key)
{
    const uintptr_t known = idmap_get(&tally->values, key);
    return known && known != TALLY_MIXED ? (uint32_t)(known - 1) : 0;
}
