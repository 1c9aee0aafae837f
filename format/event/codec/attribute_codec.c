#include "format/event/codec/attribute_codec.h"

void attribute_codec_restart(struct attribute_codec *codec)
{
    idmap_deinit(&codec->numbers);
    VEC_FREE(&codec->sets);
    arena_deinit(&codec->storage);
}

void attributes_encode(struct attribute_codec *codec, const struct attribute_set *set,
                       struct buf *out)
{
    const uintptr_t number = idmap_get(&codec->numbers, set->hash);
    buf_add_varint(out, number);
    if (number)
        return;
    idmap_put(&codec->numbers, set->hash, codec->numbers.count + 1);
    AUTO_BUF struct buf value = {0};
    buf_add_varint(out, set->count);
    for (const struct attribute *item = set->items; item < set->items + set->count; item++) {
        value.size = 0;
        buf_add_string(&value, item->text);
        if (item->type == ATTRIBUTE_NUMBER)
            buf_add_zigzag(&value, (uint64_t)item->number);
        buf_add_string(out, item->key);
        buf_add_varint(out, item->type);
        buf_add_sized(out, value.bytes, value.size);
    }
}

const struct attribute_set *attributes_decode(struct attribute_codec *codec, struct cursor *in,
                                              struct strtab *notes)
{
    const uint64_t number = cursor_varint_up_to(in, codec->sets.count);
    if (number)
        return codec->sets.items[number - 1];
    const size_t listed = cursor_varint_up_to(in, MAX_ATTRIBUTES);
    struct attribute items[MAX_ATTRIBUTES];
    size_t count = 0;
    for (size_t i = 0; i < listed && !in->failed; i++) {
        struct attribute item = {.key = cursor_string(in)};
        const uint64_t type = cursor_varint(in);
        struct cursor value = cursor_sized(in);
        if (type >= ATTRIBUTE_TYPE_COUNT) {
            AUTO_FREE char *note = unknown_attribute_note(item.key);
            strtab_intern(notes, note);
            continue;
        }
        item.type = (enum attribute_type)type;
        item.text = cursor_string(&value);
        item.number = item.type == ATTRIBUTE_NUMBER ? (int64_t)cursor_zigzag(&value) : 0;
        if (value.failed)
            cursor_fail(in);
        items[count++] = item;
    }
    struct attribute_set *set = ARENA_NEW(&codec->storage, struct attribute_set);
    if (count)
        *set = attribute_set_of(arena_copy(&codec->storage, items, count * sizeof *items), count);
    VEC_PUSH(&codec->sets, set);
    return set;
}
