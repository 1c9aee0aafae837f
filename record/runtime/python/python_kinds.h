/* What kind of object an address holds, by the names of its type and that type's bases. */
#pragma once

#include "record/runtime/python/python_frames.h"

enum python_kind {
    KIND_OTHER, /* or no object at all */
    KIND_NONE,
    KIND_BOOL,
    KIND_INT,
    KIND_FLOAT,
    KIND_STRING,
    KIND_TUPLE,
    KIND_LIST,
    KIND_DICT,
    KIND_MODULE,
    KIND_CELL,
    KIND_FRAME,
    KIND_FUNCTION,
    KIND_METHOD,    /* its second member is the object that it is bound to */
    KIND_PARTIAL,   /* its second member has the arguments */
    KIND_COROUTINE, /* or a generator */
    KIND_WRAPPER,   /* of its first member */
    KIND_FUTURE,
    KIND_TASK,
    KIND_TASK_GROUP,
    KIND_TIMER,
    KIND_GREENLET,
};

enum python_kind python_kind_of(struct python_walk *python, uint64_t object);

/* Appends the name of the object's type. */
void python_type_name(const struct python_memory *memory, uint64_t object, struct buf *out);

/* Appends the first items of a tuple or list, up to `limit`. */
void python_items(struct python_walk *python, uint64_t object, size_t limit, u64_vec *items);
