#include "record/runtime/python/python_objects.h"

#include "format/base/text.h"
#include "record/runtime/script_walk.h"

#define MAX_LINE_TABLE (4 * MIB)
#define MAX_ENTRIES 20000

bool python_has_type(const struct python_memory *memory, uint64_t object, const char *name,
                     uint64_t *known_type)
{
    const uint64_t type = python_word(memory, object, PY_OBJECT_TYPE);
    if (!*known_type &&
        remote_has_text(memory->remote, python_word(memory, type, PY_TYPE_NAME), name))
        *known_type = type;
    return type && type == *known_type;
}

static void add_character(struct buf *out, uint32_t character)
{
    /* A path's undecodable bytes are kept as lone surrogates. */
    if (character >= 0xdc80 && character <= 0xdcff)
        buf_add_byte(out, (uint8_t)character);
    else if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        utf8_add(out, REPLACEMENT_CHARACTER);
    else
        utf8_add(out, character);
}

bool python_string(const struct python_memory *memory, uint64_t object, struct buf *out)
{
    const uint32_t *at = memory->layout->at;
    const uint32_t state =
        remote_u32(memory->remote, object + at[PY_STRING_STATE]) >> at[PY_STRING_KIND_BIT];
    const size_t width = state & 7;
    const bool is_compact = state & 8, is_ascii = state & 16;
    const uint64_t length = python_word(memory, object, PY_STRING_LENGTH);
    out->size = 0;
    if ((width != 1 && width != 2 && width != 4) || length > MAX_SCRIPT_TEXT)
        return false;
    const uint64_t data = !is_compact ? python_word(memory, object, PY_STRING_WIDE_DATA)
                          : is_ascii  ? object + at[PY_STRING_ASCII_DATA]
                                      : object + at[PY_STRING_WIDE_DATA];
    if (is_ascii)
        remote_append(memory->remote, data, length, out);
    for (size_t i = 0; !is_ascii && i < length && !memory->remote->failed; i++)
        add_character(out, (uint32_t)remote_fixed(memory->remote, data + i * width, width));
    return !memory->remote->failed;
}

bool python_bytes(const struct python_memory *memory, uint64_t object, struct buf *out)
{
    const uint64_t size = python_word(memory, object, PY_BYTES_SIZE);
    out->size = 0;
    if (size > MAX_LINE_TABLE)
        return false;
    remote_append(memory->remote, object + memory->layout->at[PY_BYTES_DATA], size, out);
    return !memory->remote->failed;
}

/* The entries of a dictionary's keys, which follow an index of varying size. */
struct key_entries {
    uint64_t first_key, stride, count;
};

static struct key_entries entries_of(const struct python_memory *memory, uint64_t keys)
{
    struct remote *remote = memory->remote;
    const uint64_t indices = keys + memory->layout->at[PY_KEYS_INDICES];
    const uint64_t count = python_word(memory, keys, PY_KEYS_COUNT);
    if (count > MAX_ENTRIES)
        return (struct key_entries){0};
    if (memory->layout->minor < 11) {
        const uint64_t slots = remote_word(remote, keys + 8);
        return (struct key_entries){indices + slots * (slots > 0xff ? 2 : 1) + 8, 24, count};
    }
    const uint64_t index_size = UINT64_C(1) << (remote_fixed(remote, keys + 9, 1) & 31);
    const bool has_hashes = remote_fixed(remote, keys + 10, 1) == 0;
    return (struct key_entries){indices + index_size + (has_hashes ? 8 : 0), has_hashes ? 24 : 16,
                                count};
}

/* `values` is 0 where each value follows its key. */
static uint64_t find_value(const struct python_memory *memory, uint64_t keys, uint64_t values,
                           const char *name)
{
    AUTO_BUF struct buf text = {0};
    const struct key_entries entries = entries_of(memory, keys);
    for (uint64_t i = 0; i < entries.count; i++) {
        const uint64_t slot = entries.first_key + i * entries.stride;
        const uint64_t key = remote_word(memory->remote, slot);
        if (key && python_word(memory, key, PY_STRING_LENGTH) == strlen(name) &&
            python_string(memory, key, &text) && strcmp(buf_text(&text), name) == 0)
            return values ? python_word(memory, values + 8 * i, PY_VALUES_ITEMS)
                          : remote_word(memory->remote, slot + 8);
    }
    return 0;
}

uint64_t python_dict_item(const struct python_memory *memory, uint64_t dict, const char *name)
{
    return dict ? find_value(memory, python_word(memory, dict, PY_DICT_KEYS),
                             python_word(memory, dict, PY_DICT_VALUES), name)
                : 0;
}

void python_dict_values(const struct python_memory *memory, uint64_t dict, u64_vec *values)
{
    const struct key_entries entries = entries_of(memory, python_word(memory, dict, PY_DICT_KEYS));
    for (uint64_t i = 0; i < entries.count; i++) {
        const uint64_t value =
            remote_word(memory->remote, entries.first_key + i * entries.stride + 8);
        if (value)
            VEC_PUSH(values, value);
    }
}

uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name)
{
    enum {
        INLINE_VALUES = 1 << 2,
        MANAGED_DICT = 1 << 4,
    };
    const unsigned minor = memory->layout->minor;
    const uint64_t type = python_word(memory, object, PY_OBJECT_TYPE);
    const uint64_t flags = python_word(memory, type, PY_TYPE_FLAGS);
    const uint64_t slot = minor >= 11 && flags & MANAGED_DICT
                              ? object - memory->layout->at[PY_DICT_BEFORE_OBJECT]
                              : object + python_word(memory, type, PY_TYPE_DICT_OFFSET);
    if (slot == object)
        return 0;
    const uint64_t dict = remote_word(memory->remote, slot);
    if (dict && dict % 2 == 0)
        return python_dict_item(memory, dict, name);

    /* Until its dictionary is asked for, an instance has only values, and its type has the keys. */
    uint64_t values = 0;
    if (minor == 11)
        values = remote_word(memory->remote, slot - 8);
    else if (minor == 12 && dict)
        values = dict + 1;
    else if (minor >= 13 && flags & INLINE_VALUES)
        values = object + python_word(memory, type, PY_TYPE_BASIC_SIZE);
    return values ? find_value(memory, python_word(memory, type, PY_TYPE_SHARED_KEYS), values, name)
                  : 0;
}
