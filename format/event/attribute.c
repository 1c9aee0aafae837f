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

void attribute_list_deinit(struct attribute_list *list)
{
    VEC_FREE(&list->items);
    buf_deinit(&list->texts);
}

void attribute_list_add(struct attribute_list *list, struct attribute item)
{
    if (list->items.count == MAX_ATTRIBUTES)
        return;
    buf_add(&list->texts, item.key, strlen(item.key) + 1);
    buf_add(&list->texts, item.text, strlen(item.text) + 1);
    VEC_PUSH(&list->items, item);
}

void attribute_list_add_set(struct attribute_list *list, const struct attribute_set *set)
{
    for (size_t i = 0; set && i < set->count; i++)
        attribute_list_add(list, set->items[i]);
}

const struct attribute_set *attribute_list_set(struct attribute_list *list)
{
    if (!list->items.count)
        return NULL;
    const char *text = (const char *)list->texts.bytes;
    VEC_FOR (item, &list->items) {
        item->key = text;
        item->text = item->key + strlen(item->key) + 1;
        text = item->text + strlen(item->text) + 1;
    }
    list->set = attribute_set_of(list->items.items, list->items.count);
    return &list->set;
}

char *unknown_attribute_note(const char *key)
{
    return xasprintf("the attribute '%.60s' is of a type that this sprof does not know, and was "
                     "left out: upgrade sprof",
                     key);
}
