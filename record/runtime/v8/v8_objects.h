/* The objects in V8's heap. A reference is an address plus one, and a small integer is even. */
#pragma once

#include "record/runtime/script_walk.h"
#include "record/runtime/v8/v8_layout.h"

#define NO_V8_TYPE UINT32_MAX
#define MAX_CODE_WINDOWS 64

struct v8_process {
    struct script_process base;
    const struct v8_layout *layout;
    uint64_t at[V8_FACT_COUNT];
    size_t window_count;
    uint64_t windows[MAX_CODE_WINDOWS]; /* the upper bits of addresses where code has been seen */
};

static inline struct v8_process *v8_of(const struct script_walk *walk)
{
    return CONTAINER_OF(walk->process, struct v8_process, base);
}

static inline uint64_t v8_at(const struct script_walk *walk, enum v8_fact fact)
{
    return v8_of(walk)->at[fact];
}

static inline bool v8_is_object(uint64_t value)
{
    return value % 8 == 1 && may_be_pointer(value);
}

static inline bool v8_is_integer(uint64_t value)
{
    return (uint32_t)value == 0;
}

static inline int32_t v8_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

static inline uint64_t v8_word(struct script_walk *walk, uint64_t object, uint64_t offset)
{
    return remote_word(&walk->remote, object - 1 + offset);
}

static inline uint64_t v8_member(struct script_walk *walk, uint64_t object, enum v8_fact member)
{
    return v8_word(walk, object, v8_at(walk, member));
}

/* NO_V8_TYPE if it is no object. It sees through one that the collector is moving. */
uint32_t v8_type_of(struct script_walk *walk, uint64_t value);

static inline bool v8_has_type(struct script_walk *walk, uint64_t value, enum v8_fact type)
{
    return v8_type_of(walk, value) == v8_at(walk, type);
}

/* Of an array of references; a weak one is made strong. 0 past its end. */
uint64_t v8_element(struct script_walk *walk, uint64_t array, uint64_t index);

/* A copy in the code cache of an array of bytes. Empty if it is none. */
struct cursor v8_keep_bytes(struct script_walk *walk, uint64_t array);

/* How many characters the string has, or -1 if it is none. */
int64_t v8_string_length(struct script_walk *walk, uint64_t value);

/*
 * Replaces `out` with the string's characters, and returns how many bytes each has. The caller must
 * have bounded its length. 0 if it cannot be read.
 */
size_t v8_read_string(struct script_walk *walk, uint64_t string, struct buf *out);

/* Appends it as UTF-8. False unless it is a string of moderate length. */
bool v8_add_string(struct script_walk *walk, uint64_t value, struct buf *out);
