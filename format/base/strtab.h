/* Interned strings, numbered densely. Number 0 is the empty string. A zeroed table is empty. */
#pragma once

#include "format/base/arena.h"
#include "format/base/idmap.h"
#include "format/base/vec.h"

struct strtab_entry {
    const char *text;
    uint32_t length;
    uint32_t same_hash; /* the next entry with this hash, or 0 */
};

struct strtab {
    VEC(struct strtab_entry) entries; /* string N is entry N - 1 */
    struct idmap by_hash;
    struct arena storage;
};

void strtab_deinit(struct strtab *table);

/* Any bytes will do, so a struct without padding can be a key. */
uint32_t strtab_intern_bytes(struct strtab *table, const void *bytes, size_t length);

/* NULL counts as the empty string. */
uint32_t strtab_intern(struct strtab *table, const char *text);

/* 0 if the table lacks it. */
uint32_t strtab_find(const struct strtab *table, const char *text);

/* NUL-terminated, and valid for as long as the table. */
static inline const char *strtab_text(const struct strtab *table, uint32_t id)
{
    return id ? table->entries.items[id - 1].text : "";
}

static inline size_t strtab_length(const struct strtab *table, uint32_t id)
{
    return id ? table->entries.items[id - 1].length : 0;
}

/* One more than the highest number. */
static inline size_t strtab_count(const struct strtab *table)
{
    return table->entries.count + 1;
}

/* The table's own copy of `text`. */
static inline const char *strtab_keep(struct strtab *table, const char *text)
{
    return strtab_text(table, strtab_intern(table, text));
}

/* Interns the text, and returns whether the table lacked it. */
static inline bool strtab_add(struct strtab *table, const char *text)
{
    const size_t known = strtab_count(table);
    return strtab_intern(table, text) == known;
}

uint64_t hash_bytes(const void *bytes, size_t length);

static inline uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}
