/* CPython's objects in another process. Nothing read is trusted. */
#pragma once

#include "record/runtime/python/python_layout.h"

struct python_memory {
    struct remote *remote;
    const struct python_layout *layout;
};

static inline uint64_t python_word(const struct python_memory *memory, uint64_t object,
                                   enum python_field field)
{
    return remote_word(memory->remote, object + memory->layout->at[field]);
}

/* Whether the object's type has this name. `*known_type` remembers the type, and starts at 0. */
bool python_has_type(const struct python_memory *memory, uint64_t object, const char *name,
                     uint64_t *known_type);

/* These replace the contents of `out`, a string's as UTF-8. False if it is no such object. */
bool python_string(const struct python_memory *memory, uint64_t object, struct buf *out);
bool python_bytes(const struct python_memory *memory, uint64_t object, struct buf *out);

/* The word of that index after the object's header. */
static inline uint64_t python_member_address(const struct python_memory *memory, uint64_t object,
                                             size_t index)
{
    return object + memory->layout->at[PY_OBJECT_TYPE] + 8 + 8 * index;
}

static inline uint64_t python_member(const struct python_memory *memory, uint64_t object,
                                     size_t index)
{
    return remote_word(memory->remote, python_member_address(memory, object, index));
}

/* 0 if the dictionary lacks it, or is 0 itself. The name must be ASCII. */
uint64_t python_dict_item(const struct python_memory *memory, uint64_t dict, const char *name);

/* Appends those of a dictionary that is no instance's. */
void python_dict_values(const struct python_memory *memory, uint64_t dict, u64_vec *values);

/* An attribute in the instance's own dictionary, or 0. */
uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name);
