/* Keys and values that a sample bears, such as its labels. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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

/* Its producer keeps the keys for as long as samples may point to them. */
struct attribute_set {
    uint64_t hash; /* it tells the set from all others, so that each is stored and read once */
    size_t count;
    const struct attribute *items;
};

/* Borrows the items. */
struct attribute_set attribute_set_of(const struct attribute *items, size_t count);

/* What a reader says on leaving one out, for the caller to free. */
char *unknown_attribute_note(const char *key);
