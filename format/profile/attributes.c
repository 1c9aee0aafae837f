#include "format/profile/attributes.h"

#include "format/base/buf.h"
#include "format/event/wait_keys.h"

static int compare_attributes(const void *a, const void *b, void *context __attribute__((unused)))
{
    const struct profile_attribute *left = a, *right = b;
    if (left->key != right->key)
        return COMPARE(left->key, right->key);
    if (left->type != right->type)
        return COMPARE(left->type, right->type);
    return left->text != right->text ? COMPARE(left->text, right->text)
                                     : COMPARE(left->number, right->number);
}

uint32_t profile_attribute_set(struct profile *profile, profile_attribute_vec *items)
{
    if (!items->count)
        return 0;
    VEC_SORT(items, compare_attributes, NULL);
    AUTO_BUF struct buf key = {0};
    VEC_FOR (item, items) {
        const uint64_t fields[] = {item->type, idmap_pair(item->key, item->text),
                                   (uint64_t)item->number};
        buf_add(&key, fields, sizeof fields);
    }
    const uint32_t id = strtab_intern_bytes(&profile->attribute_set_keys, key.bytes, key.size);
    if (id < profile->attribute_sets.count)
        return id;
    if (profile->attributes.count + items->count > UINT32_MAX)
        out_of_memory();
    VEC_PUSH(&profile->attribute_sets,
             {(uint32_t)profile->attributes.count, (uint32_t)items->count});
    VEC_FOR (item, items)
        VEC_PUSH(&profile->attributes, *item);
    return id;
}

uint32_t profile_take_attributes(struct profile *profile, const struct attribute_set *set)
{
    AUTO_VEC profile_attribute_vec items = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct attribute *item = &set->items[i];
        const uint32_t key = profile_string(profile, item->key);
        VEC_PUSH(&items, {.type = item->type,
                          .key = key,
                          .text = profile_string(profile, item->text),
                          .number = item->number});
    }
    return profile_attribute_set(profile, &items);
}

const struct profile_attribute *profile_find_attribute(const struct profile *profile, uint32_t set,
                                                       const char *key)
{
    for (size_t i = 0; i < profile_attribute_count(profile, set); i++) {
        const struct profile_attribute *item =
            &profile->attributes.items[profile->attribute_sets.items[set].first + i];
        if (strcmp(profile_text(profile, item->key), key) == 0)
            return item;
    }
    return NULL;
}

uint64_t profile_suspended_tasks(const struct profile *profile, uint32_t set)
{
    const struct profile_attribute *count = profile_find_attribute(profile, set, SUSPENDED_KEY);
    return count ? (uint64_t)MAX(count->number, 0) : 0;
}
