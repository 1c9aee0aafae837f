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

/* An attribute in the instance's own dictionary, or 0. */
uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name);
