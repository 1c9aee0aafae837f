#include "format/base/vec.h"

#include <stdbool.h>

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    const size_t doubled = *capacity > SIZE_MAX / 2 ? SIZE_MAX : MAX(*capacity * 2, (size_t)8);
    *capacity = MAX(doubled, needed);
    void *larger = xreallocarray(items, *capacity, item_size);
    prefer_huge_pages(larger, *capacity * item_size);
    return larger;
}

struct keyed {
    uint64_t key;
    size_t index;
};

static void insertion_sort(struct keyed *keys, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct keyed moving = keys[i];
        size_t to = i;
        for (; to > 0 && keys[to - 1].key > moving.key; to--)
            keys[to] = keys[to - 1];
        keys[to] = moving;
    }
}

/* Skips the bytes that all keys share. Returns whichever array holds the result. */
static struct keyed *radix_sort(struct keyed *keys, struct keyed *spare, size_t count,
                                uint64_t varying_bits)
{
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!((varying_bits >> shift) & 0xff))
            continue;
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[((keys[i].key >> shift) & 0xff) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(keys[i].key >> shift) & 0xff]++] = keys[i];
        struct keyed *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

static uint64_t key_at(const char *items, size_t index, size_t item_size, size_t key_offset)
{
    uint64_t key;
    memcpy(&key, items + index * item_size + key_offset, sizeof key);
    return key;
}

void sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset)
{
    /* Often a few items have been added to a sorted table, and only those need sorting. */
    char *bytes = items;
    size_t in_order = MIN(count, (size_t)1);
    while (in_order < count && key_at(bytes, in_order - 1, item_size, key_offset) <=
                                   key_at(bytes, in_order, item_size, key_offset))
        in_order++;
    size_t rest = count - in_order;
    if (!rest)
        return;

    AUTO_FREE char *unsorted = xcopy(bytes + in_order * item_size, rest * item_size);
    AUTO_FREE struct keyed *keys = xreallocarray(NULL, rest, 2 * sizeof *keys);
    uint64_t varying_bits = 0;
    for (size_t i = 0; i < rest; i++) {
        keys[i] = (struct keyed){key_at(unsorted, i, item_size, key_offset), i};
        varying_bits |= keys[i].key ^ keys[0].key;
    }
    const struct keyed *sorted = keys;
    if (rest < 48)
        insertion_sort(keys, rest);
    else
        sorted = radix_sort(keys, keys + rest, rest, varying_bits);

    while (rest) {
        const bool moves_old =
            in_order && key_at(bytes, in_order - 1, item_size, key_offset) > sorted[rest - 1].key;
        char *to = bytes + (in_order + rest - 1) * item_size;
        memcpy(to,
               moves_old ? bytes + --in_order * item_size
                         : unsorted + sorted[--rest].index * item_size,
               item_size);
    }
}
