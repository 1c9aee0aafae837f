#include "format/event/attribute.h"

#include "format/base/strtab.h"

struct attribute_set attribute_set_of(const struct attribute *items, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++) {
        const struct attribute *item = &items[i];
        const uint64_t parts[] = {hash, item->type, hash_text(item->key), hash_text(item->text),
                                  (uint64_t)item->number};
        hash = hash_bytes(parts, sizeof parts);
    }
    return (struct attribute_set){.hash = hash, .count = count, .items = items};
}

char *unknown_attribute_note(const char *key)
{
    return xasprintf("the attribute '%.60s' is of a type that this sprof does not know, and was "
                     "left out: upgrade sprof",
                     key);
}
