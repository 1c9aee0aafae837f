/* Typed growable arrays. A zeroed one is empty; growth moves the items. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "format/base/alloc.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(const char *) text_vec; /* borrows its strings */

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Stable sort by the uint64_t at `key_offset` in each item. */
void sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset);

/* In items sorted that way, the number whose key is at most `key`. */
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
                                      size_t key_offset, uint64_t key)
{
    size_t low = 0;
    while (count > 0) {
        const size_t half = count / 2;
        uint64_t found;
        memcpy(&found, (const char *)items + (low + half) * item_size + key_offset, sizeof found);
        low = found <= key ? low + half + 1 : low;
        count = found <= key ? count - half - 1 : half;
    }
    return low;
}

#define VEC_ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))
#define VEC_KEY_OFFSET(vec, field) offsetof(__typeof__(*(vec)->items), field)

#define VEC_RESERVE(vec, needed)                                                                   \
    ((void)((needed) > (vec)->capacity && ((vec)->items = vec_grow((vec)->items, &(vec)->capacity, \
                                                                   needed, VEC_ITEM_SIZE(vec)))))

#define VEC_PUSH(vec, ...)                                                                         \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        VEC_RESERVE(vec, (vec)->count + 1);                                                        \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

/* Grows to at least `size` items; the new ones are zero. */
#define VEC_EXTEND_TO(vec, size)                                                                   \
    do {                                                                                           \
        const size_t size_ = (size);                                                               \
        if (size_ > (vec)->count) {                                                                \
            VEC_RESERVE(vec, size_);                                                               \
            memset((vec)->items + (vec)->count, 0, (size_ - (vec)->count) * VEC_ITEM_SIZE(vec));   \
            (vec)->count = size_;                                                                  \
        }                                                                                          \
    } while (0)

/* Replaces `removed` items at `index` with `added` items for the caller to fill. */
#define VEC_SPLICE(vec, index, removed, added)                                                     \
    do {                                                                                           \
        const size_t at_ = (index), out_ = (removed), in_ = (added);                               \
        VEC_RESERVE(vec, (vec)->count + in_ + 1);                                                  \
        memmove((vec)->items + at_ + in_, (vec)->items + at_ + out_,                               \
                ((vec)->count - at_ - out_) * VEC_ITEM_SIZE(vec));                                 \
        (vec)->count = (vec)->count - out_ + in_;                                                  \
    } while (0)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])
#define VEC_FREE(vec) (free((void *)(vec)->items), (void)memset(vec, 0, sizeof *(vec)))

/* `item` points at each item in turn. */
#define VEC_FOR(item, vec)                                                                         \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)

#define VEC_SORT_BY(vec, field)                                                                    \
    sort_by_key((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), VEC_KEY_OFFSET(vec, field))
#define VEC_COUNT_UP_TO(vec, field, key)                                                           \
    count_keys_up_to((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), VEC_KEY_OFFSET(vec, field),   \
                     key)

/* Sorts with qsort_r's kind of comparison. */
#define VEC_SORT(vec, compare, context)                                                            \
    do {                                                                                           \
        if ((vec)->count > 1)                                                                      \
            qsort_r((vec)->items, (vec)->count, VEC_ITEM_SIZE(vec), compare, context);             \
    } while (0)

/* A vec's first member is its block, so this frees it at scope exit. */
#define AUTO_VEC AUTO_FREE
