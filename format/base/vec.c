#include "format/base/vec.h"

#include <stdbool.h>

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    const size_t doubled = *capacity > SIZE_MAX / 2 ? SIZE_MAX : MAX(*capacity * 2, (size_t)8);
    *capacity = MAX(doubled, needed);
    return xreallocarray(items, *capacity, item_size);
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

void sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset)
{
    if (count < 2)
        return;
    char *bytes = items;
    AUTO_FREE struct keyed *keys = xreallocarray(NULL, count, 2 * sizeof *keys);
    uint64_t varying_bits = 0;
    bool in_order = true;
    for (size_t i = 0; i < count; i++) {
        memcpy(&keys[i].key, bytes + i * item_size + key_offset, sizeof keys[i].key);
        keys[i].index = i;
        varying_bits |= keys[i].key ^ keys[0].key;
        in_order &= i == 0 || keys[i - 1].key <= keys[i].key;
    }
    if (in_order)
        return;

    const struct keyed *sorted = keys;
    if (count < 48)
        insertion_sort(keys, count);
    else
        sorted = radix_sort(keys, keys + count, count, varying_bits);
    AUTO_FREE char *original = xcopy(items, count * item_size);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * item_size, original + sorted[i].index * item_size, item_size);
}
