/* Keys and values that a sample bears, such as its labels. */
#pragma once

#include "format/base/buf.h"

#define MAX_ATTRIBUTES 256 /* on one sample of a recording */

/* The numbers are part of the file format. */
enum attribute_type {
    ATTRIBUTE_TEXT,
    ATTRIBUTE_NUMBER,
    ATTRIBUTE_TYPE_COUNT,
};

struct attribute {
    enum attribute_type type;
    const char *key;
    const char *text; /* the value; or a number's unit, which may be empty */
    int64_t number;
};

struct attribute_set {
    uint64_t hash; /* it tells the set from all others, so that each is stored and read once */
    size_t count;
    const struct attribute *items;
};

/* Borrows the items. */
struct attribute_set attribute_set_of(const struct attribute *items, size_t count);

/* A set that is being put together, with its own copies of the texts. A zeroed one is empty. */
struct attribute_list {
    VEC(struct attribute) items;
    struct buf texts; /* each item's key and text in turn */
    struct attribute_set set;
};

void attribute_list_deinit(struct attribute_list *list);

static inline void attribute_list_clear(struct attribute_list *list)
{
    list->items.count = list->texts.size = 0;
}

/* These drop what exceeds MAX_ATTRIBUTES. The set may be NULL, and must not be the list's own. */
void attribute_list_add(struct attribute_list *list, struct attribute item);
void attribute_list_add_set(struct attribute_list *list, const struct attribute_set *set);

/* Valid until the list changes. NULL if it is empty. */
const struct attribute_set *attribute_list_set(struct attribute_list *list);

/* What a reader says on leaving one out, for the caller to free. */
char *unknown_attribute_note(const char *key);
